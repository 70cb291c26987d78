#include "daemon/batch/task_time.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "fold/ledgers.h"

namespace perfd {
namespace {

int64_t EndOf(const Sample& sample) { return sample.time_ns + sample.weight_ns; }

// The samples of one process's threads.
class Carriers {
 public:
  Carriers(int32_t pid, const RawBatch& raw, TableBuilder& segment, Batch& batch)
      : segment_(segment), tables_(segment.tables()), batch_(batch) {
    for (const RawLedger& ledger : raw.ledgers) {
      if (PidOf(ledger.thread) == pid) tids_[ledger.own_tid] = tables_[ledger.thread].tid;
    }
    for (const Sample& sample : batch.samples) {
      if (PidOf(sample.thread) == pid) samples_.push_back(sample);
    }
    std::ranges::stable_sort(samples_, {}, &Sample::time_ns);
  }

  void Add(const TaskOnThread& on_thread) {
    const Sample& time = on_thread.sample;
    const StackId entry = tables_[time.site].stack;
    const std::vector<Sample>* seen = &SamplesIn(entry, tids_[on_thread.own_tid]);
    if (seen->empty()) seen = &SamplesIn(entry, 0);
    if (seen->empty()) {
      const Site site{.stack = entry, .cut = Cut::kUnsampled};
      return batch_.task_samples.push_back(
          {time.time_ns, time.weight_ns, time.thread, segment_.Add(site)});
    }
    std::vector<Sample> parts =
        tables_.IsCrowd(time.thread) ? std::vector<Sample>() : Overlaps(*seen, time);
    if (parts.empty()) parts.push_back({0, 1, {}, Nearest(*seen, time.time_ns).site});
    ShareOut(time, parts);
  }

 private:
  using Function = std::pair<StringId, StringId>;  // its name and its file

  int32_t PidOf(ThreadId thread) const { return tables_[tables_[thread].process].pid; }
  Function FunctionOf(StackId stack) const {
    const Frame& frame = tables_[tables_[stack].frame];
    return {frame.function, frame.file};
  }

  // The part of the stack that ends at the function's outermost frame; none if it has no such.
  StackId Find(StackId stack, Function function) {
    const auto [found, is_new] = found_.try_emplace({stack, function});
    for (StackId at = stack; is_new && at != StackId{}; at = tables_[at].callers) {
      if (FunctionOf(at) == function) found->second = at;
    }
    return found->second;
  }

  // Of one thread, or with 0 of any.
  const std::vector<Sample>& SamplesIn(StackId entry, int32_t tid) {
    const Function function = FunctionOf(entry);
    const auto [chosen, is_new] = chosen_.try_emplace({function, tid});
    if (!is_new || function.first == StringId{}) return chosen->second;
    std::ranges::copy_if(samples_, std::back_inserter(chosen->second), [&](const Sample& sample) {
      return (tid == 0 || tables_[sample.thread].tid == tid) &&
             Find(tables_[sample.site].stack, function) != StackId{};
    });
    return chosen->second;
  }

  static const Sample& Nearest(const std::vector<Sample>& seen, int64_t time_ns) {
    const auto after = std::ranges::upper_bound(seen, time_ns, {}, &Sample::time_ns);
    if (after == seen.begin()) return *after;
    const Sample& before = *std::prev(after);
    return after == seen.end() || time_ns - EndOf(before) <= after->time_ns - time_ns ? before
                                                                                      : *after;
  }

  static std::vector<Sample> Overlaps(const std::vector<Sample>& seen, const Sample& time) {
    auto at = std::ranges::upper_bound(seen, time.time_ns, {}, &Sample::time_ns);
    if (at != seen.begin()) --at;
    std::vector<Sample> parts;
    for (; at != seen.end() && at->time_ns < EndOf(time); ++at) {
      const int64_t ns = std::min(EndOf(*at), EndOf(time)) - std::max(at->time_ns, time.time_ns);
      if (ns > 0) parts.push_back({at->time_ns, ns, {}, at->site});
    }
    return parts;
  }

  void ShareOut(const Sample& time, const std::vector<Sample>& parts) {
    TotalNs whole_ns = 0;
    for (const Sample& part : parts) whole_ns += part.weight_ns;
    TotalNs sum_ns = 0;
    int64_t done_ns = 0;
    for (const Sample& part : parts) {
      sum_ns += part.weight_ns;
      const auto until_ns = static_cast<int64_t>(time.weight_ns * sum_ns / whole_ns);
      Site site = tables_[part.site];
      site.stack = UnderAwaiters(tables_[time.site].stack, site.stack);
      // A system call that lasts for many batches is the task's one wait too.
      site.exact = site.exact && part.weight_ns > time.weight_ns / 2;
      site.unfinished = site.unfinished && site.exact;
      if (until_ns > done_ns) {
        batch_.task_samples.push_back(
            {time.time_ns + done_ns, until_ns - done_ns, time.thread, segment_.Add(site)});
      }
      done_ns = until_ns;
    }
  }

  // A goroutine's stack is its thread's. A coroutine's frames are under its awaiters', and not
  // under the event loop's.
  StackId UnderAwaiters(StackId entry, StackId stack) {
    if (tables_[tables_[entry].frame].kind == FrameKind::kNative) return stack;
    const auto [joined, is_new] = joined_.try_emplace({tables_[entry].callers, stack});
    if (!is_new) return joined->second;
    const StackId loop = tables_[Find(stack, FunctionOf(entry))].callers;
    std::vector<FrameId> frames;
    for (; stack != loop; stack = tables_[stack].callers) frames.push_back(tables_[stack].frame);
    StackId result = tables_[entry].callers;
    for (size_t i = frames.size(); i-- > 0;) result = segment_.Add(Stack{result, frames[i]});
    return joined->second = result;
  }

  TableBuilder& segment_;
  const Tables& tables_;
  Batch& batch_;
  absl::flat_hash_map<int32_t, int32_t> tids_;  // by own tid
  std::vector<Sample> samples_;
  absl::node_hash_map<std::pair<Function, int32_t>, std::vector<Sample>> chosen_;
  absl::flat_hash_map<std::pair<StackId, Function>, StackId> found_;
  absl::flat_hash_map<std::pair<StackId, StackId>, StackId> joined_;
};

}  // namespace

void AddTaskTime(const RawBatch& raw, TableBuilder& segment, Batch& batch) {
  for (const RawTasks& tasks : raw.tasks) {
    batch.task_samples.insert(batch.task_samples.end(), tasks.samples.begin(), tasks.samples.end());
    if (tasks.on_threads.empty()) continue;
    Carriers carriers(tasks.pid, raw, segment, batch);
    for (const TaskOnThread& on_thread : tasks.on_threads) carriers.Add(on_thread);
  }
  absl::flat_hash_map<ThreadId, size_t> rows;
  for (const Sample& sample : batch.task_samples) {
    const auto [row, is_new] = rows.try_emplace(sample.thread, batch.task_ledgers.size());
    if (is_new) batch.task_ledgers.push_back({sample.thread});
    TimeIn(batch.task_ledgers[row->second], segment.tables()[sample.site].state) +=
        sample.weight_ns;
  }
}

}  // namespace perfd
