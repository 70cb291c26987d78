// The page's sites: a stack, a state, and who ended the wait.
#pragma once

#include "cli/views/report.h"
#include "cli/web/code_tables.h"
#include "cli/web/column.h"

namespace perfd {

class PageSites {
 public:
  // Adds one profile's sites, each only when it is asked for.
  class Importer {
   public:
    Importer(const Report& from, PageSites& to, bool is_base);
    uint32_t operator()(SiteId id);
    CodeTables::Importer& code() { return code_; }

   private:
    void FindWakers();

    const Report& from_;
    PageSites& to_;
    CodeTables::Importer code_;
    std::vector<std::optional<uint32_t>> rows_;  // by site
    std::vector<uint32_t> wakers_;               // by site
  };

  // Files, peers and addresses differ from run to run, so a comparison does without them.
  PageSites(CodeTables& code, bool with_details) : code_(code), with_details_(with_details) {}

  // `sites` and `wakers` of Profile in page/data.js.
  JsonObject Json() const;

 private:
  CodeTables& code_;
  bool with_details_;
  std::vector<std::string> waker_rows_{"null"};
  PageColumn stacks_;
  PageColumn states_;
  PageColumn wakers_;
};

}  // namespace perfd
