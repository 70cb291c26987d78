#include "cli/views/activity_text.h"

#include <fmt/ranges.h>

#include "cli/text/columns.h"
#include "cli/views/threads.h"

namespace perfd {
namespace {

constexpr size_t kNameColumns = 48;
constexpr std::string_view kSystemCallPrefix = "syscall:";

using WeightedStacks = std::vector<std::pair<StackId, TotalNs>>;

// The function that more than half of the time agrees on, if it has a name.
std::string Agreed(const Report& report, const TimeByKey<uint32_t>& functions) {
  const auto [key, share] = functions.Top();
  const FrameId frame = report.functions().examples[key];
  if (share <= 0.5 || report.tables()[frame].function == StringId{}) return {};
  return ShortFunction(report.tables(), frame);
}

// The named callers that most of the places share, innermost first.
std::string CommonCallers(const Report& report, WeightedStacks places) {
  const Tables& tables = report.tables();
  constexpr size_t kMostCallers = 3;
  std::vector<std::string> names;
  while (names.size() < kMostCallers) {
    TimeByKey<uint32_t> callers;
    for (auto& place : places) {
      place.first = NamedCaller(tables, place.first);
      callers.Add(report.functions()[tables[place.first].frame], place.second);
    }
    std::string name = Agreed(report, callers);
    if (name.empty() || name.starts_with("__libc_start") || name == "start_thread") break;
    names.push_back(std::move(name));
  }
  return fmt::format("{}", fmt::join(names, " ← "));
}

// The first named frame beneath the place that is not inlined into it.
FrameId EntryBeneath(const Tables& tables, StackId stack, StackId place) {
  FrameId entry{};
  for (; stack != place; stack = tables[stack].callers) {
    const Frame& frame = tables[tables[stack].frame];
    if (frame.function != StringId{} && !frame.inlined && frame.kind != FrameKind::kKernel) {
      entry = tables[stack].frame;
    }
  }
  return entry;
}

bool IsExiting(const Tables& tables, StackId stack) {
  for (; tables[tables[stack].frame].kind == FrameKind::kKernel; stack = tables[stack].callers) {
    if (tables[tables[tables[stack].frame].function] == "do_exit") return true;
  }
  return false;
}

void DescribeDetails(const Tables& tables, const Activity& activity, ActivityText& text) {
  TimeByKey<std::string> details;
  for (const auto& [site, weight] : activity.sites) {
    details.Add(SubjectLabel(tables, tables[site]), weight.ns);
  }
  const auto ranked = details.Ranked();
  if (ranked.front().share >= 0.9) {
    text.detail = ranked.front().key;
    return;
  }
  constexpr size_t kMostDetails = 3;
  std::vector<std::string> parts;
  for (const auto& [detail, share] :
       std::span(ranked).first(std::min(ranked.size(), kMostDetails))) {
    if (detail.empty()) continue;
    parts.push_back(fmt::format("{} ({})", KeepEnd(detail, 60), Percent(share)));
  }
  text.details = fmt::format("{}", fmt::join(parts, ", "));
  if (ranked.size() > kMostDetails) {
    text.details += fmt::format(" and {} more", ranked.size() - kMostDetails);
  }
}

void DescribePlace(const Report& report, const Activity& activity, ActivityText& text) {
  const Tables& tables = report.tables();
  TimeByKey<uint32_t> lines;
  for (const auto& [site, weight] : activity.sites) {
    lines.Add(PlaceKey(report, tables[site].stack), weight.ns);
  }
  constexpr double kLeastPlaceShare = 0.2;
  const auto [line, share] = lines.Top();
  if (share < kLeastPlaceShare) return;

  TimeByKey<uint32_t> leaves;
  TimeByKey<uint32_t> entries;
  WeightedStacks places;
  for (const auto& [site, weight] : activity.sites) {
    const StackId stack = tables[site].stack;
    if (PlaceKey(report, stack) != line) continue;
    const StackId place = places.emplace_back(report.PlaceOf(stack), weight.ns).first;
    const FrameId call = SystemCallOf(tables, stack);
    leaves.Add(report.functions()[call != FrameId{} ? call : tables[stack].frame], weight.ns);
    entries.Add(report.functions()[EntryBeneath(tables, stack, place)], weight.ns);
  }
  text.place = report.lines().examples[line];
  text.place_share = share;
  text.function = PlainFunction(tables, text.place);
  text.location = LocationLabel(tables, tables[text.place]);
  if (!report.IsOwn(text.place)) text.callers = CommonCallers(report, std::move(places));
  text.call = Agreed(report, leaves);
  if (text.call.starts_with(kSystemCallPrefix)) text.call.erase(0, kSystemCallPrefix.size());
  if (text.call == ShortFunction(tables, text.place)) text.call.clear();
  if (report.IsOwn(text.place)) text.entry = Agreed(report, entries);
  if (!text.call.empty() && text.entry.ends_with(text.call)) text.entry.clear();
}

}  // namespace

// Beside a file and line, an anonymous namespace tells nothing.
std::string PlainFunction(const Tables& tables, FrameId frame) {
  return WithoutAnonymousNamespace(FunctionLabel(tables, tables[frame]));
}

std::string ShortFunction(const Tables& tables, FrameId frame) {
  return ShortName(PlainFunction(tables, frame), kNameColumns);
}

std::string ActivityText::Where() const {
  std::string where = ShortName(function, kNameColumns);
  if (!location.empty()) where += " " + location;
  return call.empty() ? where : call + " under " + where;
}

ActivityText DescribeActivity(const Report& report, const Activity& activity) {
  const Site& site = report.tables()[activity.sites.front().site];
  ActivityText text{site.state, site.reason, DoingLabel(report.tables(), site)};
  text.for_work = site.wait_kind == WaitKind::kForWork;
  if (site.state == State::kBlocked) DescribeDetails(report.tables(), activity, text);
  DescribePlace(report, activity, text);
  return text;
}

WakerText DescribeWaker(const Report& report, const Activity& activity) {
  constexpr std::string_view kWho[] = {
      "", "", "a thread out of scope", "a timer", "the disk", "the network", "an interrupt"};
  const Tables& tables = report.tables();
  const auto waker_of = [&](const Site& site) {
    return std::pair(site.waker, PlaceKey(report, site.waker_stack));
  };
  TimeByKey<std::pair<WakerKind, uint32_t>> wakers;
  for (const auto& [site, weight] : activity.sites) wakers.Add(waker_of(tables[site]), weight.ns);
  const auto [top, share] = wakers.Top();
  WakerText text{.kind = top.first, .who = std::string(kWho[Index(top.first)]), .share = share};
  if (text.kind != WakerKind::kThread) return text;

  TimeByKey<std::string> names;
  WeightedStacks places;
  StackId example{};
  for (const auto& [id, weight] : activity.sites) {
    if (waker_of(tables[id]) != top) continue;
    if (places.empty()) example = tables[id].waker_stack;
    names.Add(ThreadLabel(tables, tables[id].waker_thread), weight.ns);
    places.emplace_back(report.PlaceOf(tables[id].waker_stack), weight.ns);
  }
  text.who = names.Top().share >= 0.9 ? names.Top().key : ThreadFamily(names.Top().key);
  text.who = KeepStart(text.who, 32);
  text.exited = IsExiting(tables, example);
  text.place = report.lines().examples[top.second];
  if (text.exited || text.place == FrameId{}) return text;
  text.where = ActivityText{.function = PlainFunction(tables, text.place),
                            .location = LocationLabel(tables, tables[text.place])}
                   .Where();
  const std::string callers = report.IsOwn(text.place) ? "" : CommonCallers(report, places);
  if (!callers.empty()) text.where += " ← " + callers;
  return text;
}

}  // namespace perfd
