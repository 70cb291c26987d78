// The profile that the page compares with, and `diff`'s judgement of each function.
#pragma once

#include "cli/analysis/comparison.h"
#include "cli/web/lanes.h"
#include "cli/web/sites.h"

namespace perfd {

class BaseProfile {
 public:
  // Both must outlive this.
  BaseProfile(const Report& base, const Report& report);

  // Base, in page/data.js, but for its title and facts.
  JsonObject Json(const PageLanes& lanes, PageSites& sites, const CodeTables& code) const;
  // As `diff` prints it.
  std::string Text() const;

 private:
  const Report& base_;
  Comparison by_place_;
  Comparison inclusive_;
};

}  // namespace perfd
