// Why it took so long: the one judgement that the first screen leads with. docs/answers.md explains
// the method.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cli/analysis/causes.h"
#include "cli/analysis/contention.h"
#include "cli/analysis/hangs.h"
#include "cli/analysis/path.h"
#include "cli/analysis/short_processes.h"

namespace perfd {

enum class AnswerKind : uint8_t { kPath, kLimit, kHang, kUnclear };
inline constexpr std::string_view kAnswerKindNames[] = {"path", "limit", "hang", "unclear"};

// Why an answer is unclear.
enum class Doubt : uint8_t {
  kNone,
  kNothingSelected,
  kFewSamples,
  kIdle,        // the threads waited for work
  kOutOfScope,  // the first cause is a wait for something that was not recorded
  kNoWakers,    // it is a wait for a thread, and which is not known
  kNoneStandsOut,
};

struct Answer {
  AnswerKind kind = AnswerKind::kUnclear;
  Doubt doubt{};
  size_t jobs = 0;            // the runs or operations whose path this is; 0 for a limit
  TotalNs elapsed_ns = 0;     // theirs in all, or else the profile's
  bool exact = false;         // from the log of wake-ups
  std::vector<Cause> causes;  // the heaviest first; on a path they sum to elapsed_ns
  std::vector<Link> links;
  std::vector<PathStep> steps;
  std::optional<Cause>
      clock;      // the timer that fixed a job's length, so that it has a limit instead
  Rivals rivals;  // none unless waits for a CPU matter
  // If they explain a path better than its first cause does.
  std::optional<ShortProcesses> short_processes;
  Hangs hangs;
  // With a hang whose holder is known, or is the only thread that could be: what that was doing.
  std::optional<Cause> holder;
  std::optional<Cause> longest_idle;         // with Doubt::kIdle: where the most time was spent
  std::unique_ptr<const Schedule> schedule;  // null without instants

  TotalNs CausesNs() const;
};

// The profile must be of Needs::causes. Only the first `described` causes get their frames.
Answer FindAnswer(const Breakdown& breakdown, size_t described);

}  // namespace perfd
