#include "daemon/tasks/asyncio/asyncio.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/numbers.h"
#include "daemon/tasks/asyncio/references.h"
#include "daemon/tasks/asyncio/task_list.h"
#include "daemon/tasks/asyncio/waits.h"

namespace perfd::asyncio {
namespace {

constexpr int kChainReadings = 3;
constexpr int kMostAwaiters = 16;
constexpr size_t kFramesSearchedForUses = 8;

class AsyncioReader : public TaskReader {
 public:
  AsyncioReader(const Interpreter& interpreter, uint64_t runtime)
      : heap_(interpreter), list_(heap_, runtime) {}

  std::vector<uint64_t> ListNew(TargetMemory& memory) override {
    versions_.clear();
    awaiters_.clear();
    by_callback_.clear();
    codes_.Trim();
    return list_.ListNew(memory);
  }

  std::vector<TaskState> ReadStates(TargetMemory& memory,
                                    std::span<const uint64_t> tasks) override {
    versions_.clear();
    std::vector<TaskState> states;
    for (const Chain& chain : ReadChains(memory, heap_, tasks)) {
      const TaskState& state = states.emplace_back(chain.Digest());
      versions_[chain.task] = state.version;
      if (state.gone) list_.Forget(chain.task);
    }
    return states;
  }

  TaskStack ReadStack(const TaskTools& tools, uint64_t task, TableBuilder& rows) override {
    TargetMemory& memory = tools.memory;
    Chain chain;
    const bool steady = ReadSteadily(memory, task, chain);
    TaskStack result{chain.Digest()};
    if (result.state.id == 0) return {};
    const std::vector<NamedFrame> frames = codes_.Name(memory, chain);
    Describe(memory, chain, rows, result);
    if (!frames.empty()) result.task.function = rows.Add(frames.front().code->name);
    result.site.state = chain.state;
    if (chain.state == State::kBlocked) SetWait(WaitOf(tools, heap_, chain, frames), rows, result);
    result.site.cut = !steady ? Cut::kUnreadable : chain.too_deep ? Cut::kTooDeep : Cut::kNone;
    if (steady) {
      result.site.stack = Push(CallersOf(memory, chain, rows, 0), frames, rows);
    }
    return result;
  }

  bool Uses(TargetMemory& memory, uint64_t task, uint64_t object) override {
    Chain chain = ReadChain(memory, task);
    chain.frames.resize(std::min(chain.frames.size(), kFramesSearchedForUses));
    return std::ranges::any_of(chain.frames, [&](const AwaitFrame& frame) {
      return FrameUses(memory, heap_, frame, object);
    });
  }

 private:
  Chain ReadChain(TargetMemory& memory, uint64_t task) {
    memory.Refresh();
    return std::move(ReadChains(memory, heap_, {&task, 1}).front());
  }

  // True if two readings in a row agree.
  bool ReadSteadily(TargetMemory& memory, uint64_t task, Chain& chain) {
    uint64_t& version = versions_[task];
    for (int i = 0; i < kChainReadings; ++i) {
      chain = ReadChain(memory, task);
      if (const uint64_t now = chain.Digest().version; std::exchange(version, now) == now)
        return true;
    }
    return false;
  }

  // asyncio has no ids, but it numbers the tasks that it names.
  void Describe(TargetMemory& memory, const Chain& chain, TableBuilder& rows, TaskStack& result) {
    constexpr std::string_view kUnnamed = "Task-";
    const std::string name = heap_.TypeOf(memory, chain.name) == Type::kInt
                                 ? fmt::format("{}{}", kUnnamed, chain.name_digest)
                                 : heap_.Text(memory, chain.name);
    const std::optional<uint32_t> number = name.starts_with(kUnnamed)
                                               ? NumberIn<uint32_t>(name.substr(kUnnamed.size()))
                                               : std::nullopt;
    result.name = rows.Add(name);
    result.task.id = number ? *number : result.state.id >> 16 | uint64_t{1} << 48;
  }

  static StackId Push(StackId callers, std::span<const NamedFrame> frames, TableBuilder& rows) {
    const ModuleId module = rows.Add(Module{rows.Add("[python]"), {}, Naming::kLines});
    for (const NamedFrame& named : frames) {
      const Frame frame{.function = rows.Add(named.code->name),
                        .file = rows.Add(named.code->file),
                        .line = named.line,
                        .module = module,
                        .kind = FrameKind::kPython};
      callers = rows.Add(Stack{callers, rows.Add(frame)});
    }
    return callers;
  }

  // The stack of the task that awaits this one. A TaskGroup's may be busy within its block, so that
  // stack ends at the frame that has the group.
  StackId CallersOf(TargetMemory& memory, const Chain& awaited, TableBuilder& rows, int depth) {
    if (awaited.callback == 0 || depth == kMostAwaiters) return {};
    const auto [found, is_new_callback] = by_callback_.try_emplace(awaited.callback);
    if (is_new_callback) found->second = FindAwaiter(memory, heap_, awaited.task);
    const Awaiter awaiter = found->second;
    const auto [known, is_new] = awaiters_.try_emplace({awaiter.task, awaiter.group});
    if (!is_new || awaiter.task == 0) return known->second;
    Chain chain;
    if (!ReadSteadily(memory, awaiter.task, chain)) return {};
    if (awaiter.group != 0 && !chain.frames.empty()) {
      size_t owner = 0;
      while (owner < chain.frames.size() &&
             !FrameUses(memory, heap_, chain.frames[owner], awaiter.group)) {
        ++owner;
      }
      chain.frames.resize(owner == chain.frames.size() ? 1 : owner + 1);
    }
    const StackId callers = CallersOf(memory, chain, rows, depth + 1);
    return awaiters_[{awaiter.task, awaiter.group}] =
               Push(callers, codes_.Name(memory, chain), rows);
  }

  Heap heap_;
  TaskList list_;
  Codes codes_{heap_};
  // Of this round.
  absl::flat_hash_map<uint64_t, uint64_t> versions_;
  absl::flat_hash_map<uint64_t, Awaiter> by_callback_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, StackId> awaiters_;
};

}  // namespace

std::unique_ptr<TaskReader> NewAsyncioReader(const Interpreter& interpreter, uint64_t runtime) {
  return std::make_unique<AsyncioReader>(interpreter, runtime);
}

}  // namespace perfd::asyncio
