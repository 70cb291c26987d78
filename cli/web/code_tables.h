// The page's functions, lines, frames and stacks: one set for a profile and its base.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "cli/analysis/breakdown.h"
#include "cli/text/json.h"
#include "cli/text/source_files.h"
#include "proto/tables.h"

namespace perfd {

// Gives equal rows one number, counting from 1. Row 0 is the empty one.
template <class Row>
class Numbering {
 public:
  uint32_t operator()(const Row& row) {
    const auto [entry, is_new] = numbers_.try_emplace(row, rows_.size());
    if (is_new) rows_.push_back(row);
    return entry->second;
  }
  bool Has(const Row& row) const { return numbers_.contains(row); }
  const std::vector<Row>& rows() const { return rows_; }

 private:
  std::vector<Row> rows_{1};
  absl::flat_hash_map<Row, uint32_t> numbers_{{Row{}, 0}};
};

class CodeTables {
 public:
  // Adds one profile's stacks, each only when it is asked for.
  class Importer {
   public:
    // A base comes second. Its functions join those of the same name, even if their module has been
    // renamed.
    Importer(const Breakdown& from, CodeTables& to, bool is_base);
    uint32_t operator()(StackId stack);
    uint32_t ImportFrame(FrameId id);

   private:
    const Breakdown& breakdown_;
    const Tables& from_;
    CodeTables& to_;
    bool is_base_;
    std::vector<uint32_t> frames_;
    std::vector<uint32_t> stacks_;
  };

  // The stack, and beneath it a frame that says what it waited for.
  uint32_t AddWait(uint32_t stack, const std::string& label);

  // By function row.
  std::vector<std::string_view> FunctionNames() const;

  // The members of Profile in page/data.js that these tables make.
  JsonObject Json(SourceFiles& sources) const;

 private:
  using Function = std::tuple<std::string, std::string, std::string>;  // name, module, kind
  using Pair = std::pair<uint32_t, uint32_t>;

  std::string FilesJson(SourceFiles& sources) const;

  Numbering<Function> functions_;
  absl::flat_hash_map<std::string, uint32_t> function_by_name_;  // the first of each
  Numbering<std::string> files_;
  std::set<uint32_t> own_files_;
  Numbering<Pair> lines_;   // file, number
  Numbering<Pair> frames_;  // function, line
  Numbering<Pair> stacks_;  // callers, frame
};

}  // namespace perfd
