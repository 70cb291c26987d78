// What the readers of other tools' files share.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "proto/tables.h"

namespace perfd {

// The limits of a pprof or folded file.
inline constexpr size_t kMaxImportBytes = 256 << 20;  // packed or unpacked
inline constexpr size_t kMaxImportRows = 16 << 20;    // samples, or new strings, frames and stacks
inline constexpr double kMaxImportedNs = 1e27;  // of one stack: the stream holds a little more

// Each gives a batch of totals, whose rows are in `builder`.
absl::StatusOr<Batch> ReadFolded(std::string_view text, int64_t count_ns, TableBuilder& builder);
absl::StatusOr<Batch> ReadPprof(std::string_view bytes, int64_t count_ns, TableBuilder& builder);

// A frame that is known by its name alone.
Frame ImportedFrame(std::string_view function, TableBuilder& builder);

// These undo the exports: each takes a name that stands for a state or a cut into the site, and
// says whether it was one.
bool ReadStateLabel(std::string_view label, Site& site, TableBuilder& builder);
bool ReadMarkerLabel(std::string_view label, Site& site);

std::string UnitlessNotice(int64_t count_ns);

// Holds one file to kMaxImportRows.
class ImportBudget {
 public:
  explicit ImportBudget(const Tables& tables) : tables_(tables), rows_before_(Rows()) {}

  absl::Status Check(size_t other_rows) const;

 private:
  size_t Rows() const;

  const Tables& tables_;
  size_t rows_before_;
};

}  // namespace perfd
