// What the readers of other tools' files share.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "base/status.h"
#include "proto/tables.h"

namespace perfd {

// The limits of another tool's file.
inline constexpr size_t kMaxImportBytes = 256 << 20;  // packed or unpacked
inline constexpr size_t kMaxImportRows = 16 << 20;    // new strings, frames, stacks and the like
inline constexpr double kMaxImportedNs = 1e27;  // of one stack: the stream holds a little more

struct ImportedFile {
  std::string_view bytes;  // unpacked
  size_t stored_bytes = 0;
  int64_t count_ns = 0;  // what 1 stands for, if its counts have no unit
};

// Each gives a batch of totals, whose rows are in `builder`.
using ImportReader = absl::StatusOr<Batch> (*)(const ImportedFile& file, TableBuilder& builder);
absl::StatusOr<Batch> ReadFolded(const ImportedFile& file, TableBuilder& builder);
absl::StatusOr<Batch> ReadPprof(const ImportedFile& file, TableBuilder& builder);
absl::StatusOr<Batch> ReadPerfScript(const ImportedFile& file, TableBuilder& builder);

// Whether this line, the first of a text that is no comment, begins a sample of `perf script`.
bool BeginsPerfSample(std::string_view line);

// The lines of a text, however it was saved.
class TextLines {
 public:
  explicit TextLines(std::string_view text);

  // The next that is neither blank nor a comment, without its ending. Empty at the end.
  std::string_view Next();
  // Visits the rest. Errors gain their line's number.
  absl::Status ForEach(const std::function<absl::Status(std::string_view)>& visit);

 private:
  std::string_view rest_;
  char line_end_;
  size_t number_ = 0;
};

std::string_view Trimmed(std::string_view text);
// The end of a line, for an error message.
std::string Excerpt(std::string_view line);

// A frame that is known by its name alone.
Frame ImportedFrame(std::string_view function, TableBuilder& builder);

// These undo the exports: each takes a name that stands for a state or a cut into the site, and
// says whether it was one.
bool ReadStateLabel(std::string_view label, Site& site, TableBuilder& builder);
bool ReadMarkerLabel(std::string_view label, Site& site);

std::string UnitlessNotice(int64_t count_ns);

// Sums what one file holds by thread and site, and keeps its memory in proportion to its size.
class ImportedTotals {
 public:
  ImportedTotals(const ImportedFile& file, const Tables& tables);

  absl::Status Add(const Total& total);
  // `other_rows` are those that the reader holds itself.
  absl::Status CheckSize(size_t other_rows = 0) const;
  std::vector<Total> Take() && { return std::move(totals_); }

 private:
  const Tables& tables_;
  size_t rows_before_;
  size_t most_rows_;
  std::vector<Total> totals_;
  absl::flat_hash_map<std::pair<ThreadId, SiteId>, size_t> places_;
};

}  // namespace perfd
