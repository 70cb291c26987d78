#include "cli/text/labels.h"

#include <set>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/text.h"
#include "cli/text/columns.h"

namespace perfd {
namespace {

using FrameIdentity = std::tuple<StringId, StringId, uint64_t, StringId, uint32_t>;

FrameIdentity FunctionIdentity(const Tables& tables, const Frame& frame) {
  if (frame.function != StringId{}) return {frame.function, {}, 0, {}, 0};
  return {{}, tables[frame.module].path, frame.entry != 0 ? frame.entry : frame.offset, {}, 0};
}

template <class Identify>
FrameKeys KeyFrames(const Tables& tables, Identify identify,
                    std::string (*label)(const Tables&, const Frame&)) {
  FrameKeys keys;
  absl::flat_hash_map<FrameIdentity, uint32_t> known;
  keys.of_frame.reserve(tables.frames.size());
  for (const Frame& frame : tables.frames) {
    const auto [entry, is_new] = known.try_emplace(identify(frame), known.size());
    if (is_new) {
      keys.names.push_back(label(tables, frame));
      keys.examples.push_back(static_cast<FrameId>(keys.of_frame.size()));
    }
    keys.of_frame.push_back(entry->second);
  }
  return keys;
}

// Replaces what is inside each outermost pair of brackets with an ellipsis.
std::string EmptyBrackets(std::string_view name, char open, char close) {
  std::string out;
  size_t depth = 0;
  size_t opened_at = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool is_operator =
        depth == 0 && (out.ends_with("operator") || out.ends_with("operator<"));
    if (name[i] == open && !is_operator) {
      if (depth++ == 0) opened_at = i;
    } else if (name[i] == close && depth > 0) {
      if (--depth == 0) out += fmt::format("{}{}{}", open, i > opened_at + 1 ? "…" : "", close);
    } else if (depth == 0) {
      out += name[i];
    }
  }
  return depth == 0 ? out : std::string(name);
}

}  // namespace

std::string FunctionLabel(const Tables& tables, const Frame& frame) {
  if (frame.function != StringId{}) return tables[frame.function];
  const uint64_t start = frame.entry != 0 ? frame.entry : frame.offset;
  const std::string module = ModuleLabel(tables, frame);
  return start == 0 ? module : fmt::format("{}+{:#x}", module, start);
}

std::string LocationLabel(const Tables& tables, const Frame& frame) {
  if (frame.file == StringId{} || frame.line == 0) return {};
  return fmt::format("{}:{}", BaseName(tables[frame.file]), frame.line);
}

std::string LineLabel(const Tables& tables, const Frame& frame) {
  const std::string location = LocationLabel(tables, frame);
  return FunctionLabel(tables, frame) + (location.empty() ? "" : " ") + location;
}

std::string ModuleLabel(const Tables& tables, const Frame& frame) {
  const std::string& path = tables[tables[frame.module].path];
  if (!path.empty()) return std::string(BaseName(path));
  if (frame.kind != FrameKind::kNative) return fmt::format("[{}]", Name(frame.kind));
  return frame.role == FrameRole::kMarker ? tables[frame.function] : std::string(kUnknownLabel);
}

std::string StateLabel(const Tables& tables, const Site& site) {
  const std::string_view why =
      site.state == State::kRunnable ? std::string_view(tables[site.detail]) : Name(site.reason);
  return fmt::format("{}{}{}", Name(site.state), why.empty() ? "" : ": ", why);
}

std::string DoingLabel(const Tables& tables, const Site& site) {
  if (site.state != State::kBlocked) return StateLabel(tables, site);
  // Java and Ruby sleep on a futex.
  const bool sleeps = site.wait_kind == WaitKind::kPause;
  return fmt::format("blocked: {}", sleeps ? Name(Reason::kSleep) : WaitsForName(site));
}

std::string WithoutAnonymousNamespace(std::string_view name) {
  return absl::StrReplaceAll(std::string(name), {{"(anonymous namespace)::", ""}});
}

std::string SubjectLabel(const Tables& tables, const Site& site) {
  if (site.state != State::kBlocked) return {};
  if (site.variable != StringId{}) return WithoutAnonymousNamespace(tables[site.variable]);
  const std::string& detail = tables[site.detail];
  constexpr std::string_view kListener = "listening on ";
  constexpr std::string_view kPipe = "pipe:[";
  if (detail.starts_with(kListener)) return detail.substr(kListener.size()) + " (listening)";
  if (detail.starts_with(kPipe) && detail.ends_with(']')) {
    return "#" + detail.substr(kPipe.size(), detail.size() - kPipe.size() - 1);
  }
  if (site.reason == Reason::kPoll && detail == "[eventfd]" &&
      (site.waits_for != WaitsFor::kSameAsReason || site.wait_kind == WaitKind::kPause)) {
    return {};  // only how Ruby hears of it
  }
  // Only a lock's address tells a reader anything: that two places want the same one.
  const bool is_address = site.reason == Reason::kLock && detail.starts_with("0x");
  return is_address && WaitsForName(site) != "lock" ? "" : detail;
}

std::string ThreadLabel(const Tables& tables, ThreadId thread) {
  const Thread& row = tables[thread];
  const std::string& name = tables[row.name != StringId{} ? row.name : tables[row.process].name];
  return name.empty() ? std::string(kUnknownLabel) : name;
}

std::string TargetLabel(const std::vector<Origin>& origins) {
  std::set<std::string_view> targets;
  for (const Origin& origin : origins) targets.insert(origin.target);
  targets.erase("");
  if (targets.size() <= 1) return std::string(targets.empty() ? "" : *targets.begin());
  return fmt::format("{} and {} more", *targets.begin(), targets.size() - 1);
}

std::string ShortName(std::string_view function, size_t columns) {
  std::string name(function);
  if (Columns(name) <= columns) return name;
  name = absl::StrReplaceAll(WithoutAnonymousNamespace(name), {{"[abi:cxx11]", ""}});
  if (Columns(name) > columns) name = EmptyBrackets(name, '(', ')');
  if (Columns(name) > columns) name = EmptyBrackets(name, '<', '>');
  return KeepEnd(name, columns);
}

FrameKeys KeyByFunction(const Tables& tables) {
  const auto identify = [&](const Frame& frame) { return FunctionIdentity(tables, frame); };
  return KeyFrames(tables, identify, FunctionLabel);
}

FrameKeys KeyByLine(const Tables& tables) {
  const auto identify = [&](const Frame& frame) {
    FrameIdentity identity = FunctionIdentity(tables, frame);
    if (frame.line != 0) std::get<3>(identity) = frame.file;
    std::get<4>(identity) = frame.line;
    return identity;
  };
  return KeyFrames(tables, identify, LineLabel);
}

FrameKeys KeyByModule(const Tables& tables) {
  const auto identify = [&](const Frame& frame) -> FrameIdentity {
    const StringId path = tables[frame.module].path;
    if (path != StringId{}) return {{}, path, 0, {}, 0};
    const bool is_marker = frame.role == FrameRole::kMarker;
    return {is_marker ? frame.function : StringId{}, {}, Index(frame.kind), {}, 0};
  };
  return KeyFrames(tables, identify, ModuleLabel);
}

}  // namespace perfd
