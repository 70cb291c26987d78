// One profile's time, in the rows and kinds of time that a comparison judges.
#pragma once

#include <array>
#include <map>
#include <string>

#include "cli/analysis/breakdown.h"

namespace perfd {

// What sets the length of some time, and so what else may change it between two runs.
enum class Pace : uint8_t { kCpu, kKernel, kDisk, kTimer, kOthers };
inline constexpr Pace kAllPaces[] = {Pace::kCpu, Pace::kKernel, Pace::kDisk, Pace::kTimer,
                                     Pace::kOthers};

struct PacedTime {
  Weight weight;
  // What the other profile's longer sampling period would add to the variance. It is the only sign
  // of how far off that profile may be for a row in which it has few samples, or none.
  double coarser_variance = 0;
};

struct RowTime {
  std::array<PacedTime, std::size(kAllPaces)> by_pace;
  TotalNs ticking_ns = 0;  // of the timers' time, that of threads which hardly run
  bool is_gap = false;     // it stands for time without a stack

  const PacedTime& operator[](Pace pace) const { return by_pace[Index(pace)]; }
  Weight all() const;
  Weight running() const;
  TotalNs own_ns() const { return all().ns - (*this)[Pace::kOthers].weight.ns; }
};
using RowTimes = std::map<std::string, RowTime>;

class ComparisonSide {
 public:
  // The profile must be of Needs::causes, and outlive it.
  ComparisonSide(const Breakdown& breakdown, double other_period_ns);

  RowTimes Rows(bool by_line, bool inclusive) const;

  TotalNs whole_ns = 0;  // without runnable_ns
  TotalNs runnable_ns = 0;
  TotalNs gap_ns = 0;      // without a stack
  TotalNs elapsed_ns = 0;  // of the jobs, or else of the profile; 0 if it has no times
  size_t jobs = 0;         // runs or operations that ended when their work was done
  double cpu_share = 1;    // of the time that threads wanted a CPU, the part that they had one

 private:
  void FindElapsed();

  const Breakdown& breakdown_;
  // By site.
  std::vector<Weight> sites_;
  std::vector<Weight> coarser_;
  std::vector<Weight> of_tickers_;
};

// The longest that was really used. Shedding and late ticks make it longer than the one asked for.
double SamplingPeriodNs(const Breakdown& breakdown);

}  // namespace perfd
