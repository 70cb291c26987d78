#include "cli/profile/stack_edits.h"

#include <algorithm>
#include <map>
#include <optional>

#include "cli/text/labels.h"

namespace perfd {
namespace {

// Calls `edit` once for each site in use, and moves the samples to the result.
template <class Edit>
void EditSites(Profile& profile, Edit edit) {
  std::vector<std::optional<SiteId>> edited(profile.tables().sites.size());
  const auto move = [&](Sample& sample) {
    std::optional<SiteId>& id = edited[Index(sample.site)];
    if (!id) {
      Site site = profile.tables()[sample.site];
      edit(site);
      id = site == profile.tables()[sample.site] ? sample.site : profile.builder.Add(site);
    }
    sample.site = *id;
  };
  std::ranges::for_each(profile.samples, move);
  std::ranges::for_each(profile.unselected, move);
}

// Copies stacks onto `root`, without the hidden frames. Each node is visited once.
class StackCopier {
 public:
  StackCopier(TableBuilder& builder, StackId root, std::vector<bool> hidden_frames)
      : builder_(builder),
        hidden_frames_(std::move(hidden_frames)),
        copies_(builder.tables().stacks.size()) {
    hidden_frames_.resize(builder.tables().frames.size());
    copies_[0] = root;
  }

  StackId operator()(StackId stack) {
    const Tables& tables = builder_.tables();
    for (StackId at = stack; !copies_[Index(at)]; at = tables[at].callers) pending_.push_back(at);
    for (; !pending_.empty(); pending_.pop_back()) {
      const Stack node = tables[pending_.back()];
      const StackId callers = *copies_[Index(node.callers)];
      copies_[Index(pending_.back())] = hidden_frames_[Index(node.frame)] ? callers
                                        : callers == node.callers
                                            ? pending_.back()
                                            : builder_.Add(Stack{callers, node.frame});
    }
    return *copies_[Index(stack)];
  }

 private:
  TableBuilder& builder_;
  std::vector<bool> hidden_frames_;
  std::vector<std::optional<StackId>> copies_;
  std::vector<StackId> pending_;
};

StackId KernelEntryOf(const Tables& tables, const Site& site) {
  StackId outermost = site.stack;
  StackId at = site.stack;
  for (; tables[tables[at].frame].kind == FrameKind::kKernel; at = tables[at].callers) {
    if (tables[tables[at].frame].role == FrameRole::kSystemCall) return at;
    outermost = at;
  }
  if (at == StackId{}) return site.stack;  // a kernel thread has nothing else to show
  return site.state == State::kRunnable ? at : outermost;
}

}  // namespace

std::vector<bool> StacksContaining(const Tables& tables, const std::vector<bool>& marked_frames) {
  std::vector<bool> contains(tables.stacks.size());
  for (size_t id = 1; id < contains.size(); ++id) {
    const Stack& node = tables.stacks[id];
    contains[id] = contains[Index(node.callers)] || marked_frames[Index(node.frame)];
  }
  return contains;
}

void HideFrames(Profile& profile, const std::vector<bool>& hidden_frames) {
  StackCopier copy(profile.builder, StackId{}, hidden_frames);
  EditSites(profile, [&](Site& site) {
    for (StackId* stack : {&site.stack, &site.waker_stack}) *stack = copy(*stack);
  });
}

void HideInterpreters(Profile& profile) {
  std::vector<bool> interpreter;
  std::vector<bool> script;
  for (const Frame& frame : profile.tables().frames) {
    interpreter.push_back(frame.role == FrameRole::kInterpreter);
    script.push_back(frame.kind != FrameKind::kNative && frame.kind != FrameKind::kKernel);
  }
  if (std::find(interpreter.begin(), interpreter.end(), true) == interpreter.end()) return;
  const std::vector<bool> scripted = StacksContaining(profile.tables(), script);
  StackCopier copy(profile.builder, StackId{}, interpreter);
  EditSites(profile, [&](Site& site) {
    for (StackId* stack : {&site.stack, &site.waker_stack}) {
      if (scripted[Index(*stack)]) *stack = copy(*stack);
    }
  });
}

void ApplyLateNames(Profile& profile, const std::vector<LateName>& names) {
  TableBuilder& builder = profile.builder;
  if (profile.tables().jit_addresses.size() == 1) return;
  std::vector<FrameId> named(profile.tables().jit_addresses.size());
  for (const LateName& name : names) named[Index(name.address)] = name.frame;
  std::vector<StackId> copies(profile.tables().stacks.size());
  for (size_t id = 1; id < copies.size(); ++id) {
    Stack node = profile.tables().stacks[id];
    if (Frame frame = profile.tables()[node.frame]; frame.awaits_name != JitAddressId{}) {
      const FrameId name = named[Index(std::exchange(frame.awaits_name, {}))];
      node.frame = name != FrameId{} ? name : builder.Add(frame);
    }
    copies[id] = builder.Add(Stack{copies[Index(node.callers)], node.frame});
  }
  EditSites(profile, [&](Site& site) {
    for (StackId* stack : {&site.stack, &site.waker_stack}) *stack = copies[Index(*stack)];
  });
}

void EndWaitsAtKernelEntry(Profile& profile) {
  EditSites(profile, [&](Site& site) {
    if (site.state != State::kRunning) site.stack = KernelEntryOf(profile.tables(), site);
  });
}

void AddStateFrames(Profile& profile) {
  TableBuilder& builder = profile.builder;
  EditSites(profile, [&](Site& site) {
    if (site.state != State::kRunnable && site.state != State::kBlocked) return;
    const StringId label = builder.Add("[" + StateLabel(profile.tables(), site) + "]");
    site.stack = builder.Add(Stack{site.stack, builder.Add(Frame{.function = label})});
  });
}

void AddMarkerFrames(Profile& profile) {
  TableBuilder& builder = profile.builder;
  const auto marker = [&](std::string_view label) {
    return builder.Add(Stack{.frame = builder.Add(Frame{.function = builder.Add(label)})});
  };
  StackCopier under_cut(builder, marker(kCutLabel), {});
  EditSites(profile, [&](Site& site) {
    const bool empty = site.stack == StackId{};
    if (empty && (site.cut == Cut::kLost || site.state == State::kLost)) {
      site.stack = marker(kLostLabel);
    } else if (empty && site.cut == Cut::kUnsampled) {
      site.stack = marker(kUnsampledLabel);
    } else if (site.cut != Cut::kNone) {
      site.stack = under_cut(site.stack);
    } else if (empty) {
      site.stack = marker(kNoStackLabel);
    }
  });
}

}  // namespace perfd
