// Finds the function and the resource that make some operations slower than the others of their
// name. docs/diagnosis.md explains the method.
#pragma once

#include <string>
#include <vector>

#include "cli/analysis/operation_sample.h"
#include "cli/analysis/other_threads.h"

namespace perfd {

inline constexpr int64_t kFewestOperations = 20;
inline constexpr int64_t kFewestSlowOperations = 4;

// A median time in the slow operations that a finding explains, and in the fast ones.
struct Contrast {
  int64_t slow_ns = 0;
  int64_t fast_ns = 0;

  int64_t excess_ns() const { return slow_ns - fast_ns; }
};

struct Finding {
  std::string function;
  Resource resource{};
  std::string rule;           // "recv > 3.4 s and query > 400 ms"
  std::string resource_rule;  // "disk > 12 ms"
  double resource_accuracy = 0;
  int64_t explained = 0;  // slow operations
  Contrast latency;
  Contrast in_function;
  Contrast on_resource;
  // Where each kind spent the most time in the function. If the fast ones spent none there, it is
  // where they spent the most of all.
  SiteId slow_example{};
  SiteId fast_example{};
  std::optional<OtherThread> behind;
  // The function that handed its work to that thread, if it did. Then `function` is that thread's.
  std::string handed_over_by;

  double cost_ns() const { return 1.0 * explained * in_function.excess_ns(); }
};

enum class Verdict : uint8_t { kExplained, kTooFew, kTooFewSlow, kUniform, kChance, kSlight };
inline constexpr std::string_view kVerdictNames[] = {"explained", "too-few", "too-few-slow",
                                                     "uniform",   "chance",  "slight"};

// Of the operations of one name.
struct Diagnosis {
  std::string name;
  int64_t operations = 0;
  int64_t slow = 0;
  int64_t threshold_ns = 0;
  Contrast latency;  // of all the slow ones
  Verdict verdict{};
  double better_k = 0;  // with kTooFewSlow: puts the threshold where it would be without those
  Score score;          // of the first tree, on held-out operations
  std::vector<Finding> findings;  // the costliest first; none unless kExplained
};

// Those with the costliest findings first. The profile is of Needs::causes, and its spans are those
// that `sample` keeps.
std::vector<Diagnosis> Diagnose(const Breakdown& breakdown, const OperationSample& sample);

}  // namespace perfd
