// Where batches come from: files, the daemon's history, or the fleet. A source never prints.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/filter/time_window.h"
#include "proto/stream.h"

namespace perfd {

using Warnings = std::vector<std::string>;

// What the reader can do without. A source may use it to skip work, and need not.
struct ReadRequest {
  // Only processes that match an entry of each list that is not empty.
  std::vector<int32_t> pids;
  std::vector<std::string> names;  // whole names
  std::vector<std::string> cgroups;

  bool totals_suffice = false;  // thinned totals may stand for samples
  std::vector<int32_t> tids;    // but these threads must not be summed with others
  bool may_read_again = false;
  int64_t quick_rows = 0;  // about how many it can take before totals suffice; 0 for the usual
};

struct Source {
  // Visits every batch from the start.
  std::function<absl::StatusOr<Warnings>(const ReadRequest&, const BatchVisitor&)> read;
  // For history, the times that were asked for. They stand for --since and --until.
  std::optional<TimeWindow> history;
};

}  // namespace perfd
