// From a source, through the filters, to a Profile.
#pragma once

#include <functional>

#include "cli/query/profile.h"
#include "cli/query/stack_edits.h"

namespace perfd {

// How many samples and operations a query may hold, at 24 and 40 bytes each.
inline constexpr int64_t kMaxHistorySamples = 2'000'000;
inline constexpr int64_t kMaxFileSamples = 60'000'000;
// Past this many wake-ups, which take 110 bytes each to follow, the rest of a path is estimated.
inline constexpr size_t kMaxWakeups = 10'000'000;

enum class Instants : uint8_t {
  kNone,  // the time may all be in totals
  // Samples, if there are not too many. They are wanted only to follow waits to their causes.
  kOfWakers,
  // Samples and memory readings. A source that has no times gives its totals as samples at time 0.
  kAll,
};

// What the reader of a profile needs of it.
struct Needs {
  StackEdits stacks;
  Instants instants{};
  // With Instants::kAll, which operations to keep. None by default.
  std::function<bool(const Tables&, const Span&)> keeps_span;
  // What a Schedule is made of: wake-ups, exits, and the wakers' samples whatever the filters say.
  bool causes = instants == Instants::kOfWakers;
  bool may_read_again = false;  // another query of the source may follow
  bool memory = false;          // readings and holdings, as long as samples are kept
  bool shows_samples = false;   // so with kOfWakers they are kept even if there are no wakers
  bool events = false;          // and then the source need have no time
};

inline bool KeepsEverySpan(const Tables&, const Span&) { return true; }

struct Query {
  Filters filters;
  Needs needs;
  bool exact = false;       // history's totals are neither rolled up nor thinned
  int64_t max_samples = 0;  // 0 for the source's own limit
};

absl::StatusOr<Profile> RunQuery(const Source& source, const Query& query);

}  // namespace perfd
