// From a source, through the filters, to a recording. No more than a batch is held at once.
#pragma once

#include "cli/filter/filters.h"
#include "cli/source/source.h"
#include "fold/recording_writer.h"

namespace perfd {

struct Copied {
  TimeWindow extent;  // {0, 0} if the source has no times
  Warnings warnings;
};

// Interpreters' own frames stay, so that whoever reads the result can choose.
absl::StatusOr<Copied> CopySelection(const Source& source, Filters filters, const ByteSink& sink);

}  // namespace perfd
