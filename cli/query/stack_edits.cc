#include "cli/query/stack_edits.h"

#include <array>

#include "cli/text/labels.h"

namespace perfd {
namespace {

StackId KernelEntryOf(const Tables& tables, const Site& site) {
  StackId outermost = site.stack;
  // Go's scheduler is to a goroutine what the kernel's is to a thread.
  while (tables[tables[tables[outermost].frame].function].starts_with("runtime.gopark")) {
    outermost = tables[outermost].callers;
  }
  StackId at = site.stack;
  for (; tables[tables[at].frame].kind == FrameKind::kKernel; at = tables[at].callers) {
    if (tables[tables[at].frame].role == FrameRole::kSystemCall) return at;
    outermost = at;
  }
  if (at == StackId{}) return site.stack;  // a kernel thread has nothing else to show
  return site.state == State::kRunnable ? at : outermost;
}

std::string_view LabelOfGap(const Site& site) {
  if (site.cut == Cut::kLost || site.state == State::kLost) return kLostLabel;
  if (site.cut == Cut::kUnsampled) return kUnsampledLabel;
  return site.cut == Cut::kNone ? kNoStackLabel : kCutLabel;
}

struct Hiding {
  const StackMatcher& patterns;
  bool kernel = false;
  bool interpreters = false;
};

class EditingImporter : public TableImporter {
 public:
  EditingImporter(const Tables& from, TableBuilder& to, StackEdits edits, Hiding hiding,
                  WaitClassifier& waits)
      : TableImporter(from, to), edits_(edits), hiding_(hiding), waits_(waits) {}

 private:
  using TableImporter::Imported;

  Site Imported(Site row) override {
    row = waits_.Classified(row);
    const bool waits = row.state == State::kRunnable || row.state == State::kBlocked;
    const StackId stack = edits_.end_waits_at_kernel && row.state != State::kRunning
                              ? KernelEntryOf(from(), row)
                              : row.stack;
    const StackId waker_stack = std::exchange(row.waker_stack, {});
    row.stack = {};
    row = TableImporter::Imported(row);
    row.waker_stack = Copy(waker_stack, /*under_cut=*/false);
    row.stack = Copy(stack, edits_.mark_gaps && row.cut != Cut::kNone);
    if (edits_.mark_gaps && row.stack == StackId{}) row.stack = Marker({}, LabelOfGap(row));
    if (edits_.mark_states && waits) {
      row.stack = Marker(row.stack, "[" + StateLabel(to().tables(), row) + "]");
    }
    return row;
  }

  StackId Marker(StackId callers, std::string_view label) {
    const Frame frame{.function = to().Add(label), .role = FrameRole::kMarker};
    return to().Add(Stack{callers, to().Add(frame)});
  }

  bool HasScript(StackId stack) {
    const auto is_script = [&](FrameId frame) {
      return from()[frame].kind != FrameKind::kNative && from()[frame].kind != FrameKind::kKernel;
    };
    MarkStacksContaining(from(), is_script, scripted_);
    return scripted_[Index(stack)];
  }

  bool IsHidden(FrameId id, bool without_interpreter) const {
    const Frame& frame = from()[id];
    return (without_interpreter && frame.role == FrameRole::kInterpreter) ||
           (hiding_.kernel && frame.kind == FrameKind::kKernel) || hiding_.patterns.Matches(id);
  }

  // Each node is visited once for each way of copying it.
  StackId Copy(StackId stack, bool under_cut, bool without_interpreter) {
    std::vector<StackId>& copies = copies_[(under_cut ? 2 : 0) + (without_interpreter ? 1 : 0)];
    copies.resize(from().stacks.size(), kNotCopied);
    copies[0] = {};
    for (StackId at = stack; copies[Index(at)] == kNotCopied; at = from()[at].callers) {
      pending_.push_back(at);
    }
    for (; !pending_.empty(); pending_.pop_back()) {
      const Stack& node = from()[pending_.back()];
      StackId copy = copies[Index(node.callers)];
      if (!IsHidden(node.frame, without_interpreter)) {
        if (copy == StackId{} && under_cut) copy = Marker({}, kCutLabel);
        copy = to().Add(Stack{copy, (*this)(node.frame)});
      }
      copies[Index(pending_.back())] = copy;
    }
    return copies[Index(stack)];
  }
  StackId Copy(StackId stack, bool under_cut) {
    return Copy(stack, under_cut, hiding_.interpreters && HasScript(stack));
  }

  static constexpr auto kNotCopied = static_cast<StackId>(UINT32_MAX);

  StackEdits edits_;
  Hiding hiding_;
  WaitClassifier& waits_;
  std::vector<bool> scripted_;
  std::array<std::vector<StackId>, 4> copies_;
  std::vector<StackId> pending_;
};

}  // namespace

ImporterFactory EditingImporters(StackEdits edits, const Filters& filters,
                                 const StackMatcher& hidden, std::optional<WaitClassifier>& waits) {
  const Hiding hiding{hidden, filters.no_kernel, !filters.native};
  return [edits, hiding, &waits](const Tables& from, TableBuilder& to) {
    return std::make_unique<EditingImporter>(from, to, edits, hiding, *waits);
  };
}

}  // namespace perfd
