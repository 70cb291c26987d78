// What the readers of other tools' files share.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "proto/tables.h"

namespace perfd {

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
