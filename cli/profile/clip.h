// Cuts samples down to stretches of time, and recounts the ledgers to match.
#pragma once

#include <vector>

#include "cli/filter/time_window.h"
#include "cli/profile/profile.h"

namespace perfd {

// Keeps the spans that lie wholly inside, and each process's memory reading at the start.
void ClipToWindow(Profile& profile, TimeWindow window);

// Keeps the time inside the profile's spans: that of the threads that began and ended each, or of
// the whole process tree for a run of a command.
void ClipToSpans(Profile& profile);

// The latency above which an operation is slow: the median plus `k` standard deviations.
double SlowThresholdNs(std::vector<int64_t> latencies_ns, double k = 1);

// Keeps the spans that are slow among those of their name.
void KeepSlowSpans(std::vector<Span>& spans);

}  // namespace perfd
