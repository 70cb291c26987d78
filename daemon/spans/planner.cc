#include "daemon/spans/planner.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "bpf/span_records.h"
#include "daemon/object/object_file.h"
#include "object/protocol/probe_requests.h"

namespace perfd {
namespace {

// Every C++ handler starts by calling this, with the frames that the exception left already gone.
constexpr std::string_view kBeginCatch = "__cxa_begin_catch";
constexpr size_t kMostPlans = 4096;

void AddMeaning(ProbePlan& plan, const std::vector<uint64_t>& offsets, uint64_t meaning) {
  for (const uint64_t offset : offsets) plan[offset] |= meaning;
}

}  // namespace

ProbePlanner::ProbePlanner(const CaptureOptions& options, Background& background)
    : background_(background),
      marks_(options.marks),
      span_functions_(options.span_functions.size()),
      names_(options.span_functions) {
  names_.insert(names_.end(), options.counted_functions.begin(), options.counted_functions.end());
  missing_.insert(names_.begin(), names_.end());
  if (span_functions_ > 0) names_.emplace_back(kBeginCatch);
}

const ProbePlan& ProbePlanner::PlanFor(ObjectFile& file) {
  if (plans_.size() >= kMostPlans) plans_.clear();
  const auto [entry, is_new] = plans_.try_emplace(file.id());
  ProbePlan& plan = entry->second;
  if (!is_new) return plan;
  if ((names_.empty() || PlanFunctions(file, plan)) && (!marks_ || PlanMarks(file, plan))) {
    return plan;
  }
  plans_.erase(entry);
  return no_plan_;
}

bool ProbePlanner::PlanMarks(ObjectFile& file, ProbePlan& plan) {
  const auto marks = background_.Await(file.subject(), Lane::kRules,
                                       [held = file.shared_from_this()](ObjectStore& objects) {
                                         return objects.AskBriefly(*held, MarksRequest{});
                                       });
  if (marks && marks->ok()) {
    AddMeaning(plan, (*marks)->begins, PERFD_BEGINS_MARK);
    AddMeaning(plan, (*marks)->ends, PERFD_ENDS_MARK);
  }
  return marks.has_value();
}

bool ProbePlanner::PlanFunctions(ObjectFile& file, ProbePlan& plan) {
  const auto answer =
      background_.Await(file.subject(), Lane::kNames,
                        [held = file.shared_from_this(), names = names_](ObjectStore& objects) {
                          return objects.Ask(*held, FunctionsRequest{names});
                        });
  const auto reply = answer.value_or(absl::DeadlineExceededError("it did not answer in time"));
  if (!reply.ok()) {
    notices_.push_back(
        fmt::format("cannot look for functions in {}: {}", file.path(), Message(reply.status())));
    return answer.has_value();
  }
  for (const ProbedFunction& function : reply->functions) {
    if (function.asked >= names_.size()) continue;
    missing_.erase(names_[function.asked]);
    if (!function.refusal.empty()) {
      notices_.push_back(fmt::format("cannot probe {}: {}", function.name, function.refusal));
    } else if (function.asked < span_functions_) {
      plan[function.entry] |= PERFD_ENTERS << function.asked | (function.loops ? PERFD_LOOPS : 0);
      AddMeaning(plan, function.returns, PERFD_RETURNS);
      AddMeaning(plan, function.jumps_away, PERFD_JUMPS_AWAY);
      AddMeaning(plan, function.returned_to, PERFD_RETURNED_TO);
    } else if (span_functions_ > 0 && function.asked + 1 == names_.size()) {
      plan[function.entry] |= PERFD_CATCHES;
    } else {
      PlanCount(function, plan);
    }
  }
  return true;
}

void ProbePlanner::PlanCount(const ProbedFunction& function, ProbePlan& plan) {
  const uint64_t number = std::ranges::find(counted_, function.name) - counted_.begin();
  if (number == PERFD_COUNTED_FUNCTIONS) {
    notices_.push_back(fmt::format(
        "only the first {} functions that match are counted; give --count-calls a fuller name",
        number));
    return;
  }
  if (number == counted_.size()) counted_.push_back(function.name);
  if (function.loops) {
    notices_.push_back(
        fmt::format("{} jumps back to its first instruction, and each such jump counts as a call",
                    function.name));
  }
  uint64_t& cookie = plan[function.entry];
  if ((cookie & PERFD_COUNTS) == 0) cookie |= PERFD_COUNTS | number << PERFD_COUNTED_SHIFT;
}

absl::Status ProbePlanner::CheckAllFound() const {
  if (missing_.empty()) return absl::OkStatus();
  return absl::NotFoundError(
      fmt::format("no function is named {} in the target's code; it may be inlined, or its symbol "
                  "stripped, so choose one that `nm -C` lists",
                  fmt::join(missing_, " or ")));
}

}  // namespace perfd
