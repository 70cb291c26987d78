#include "cli/views/activity_table.h"

#include <fmt/format.h>

#include "base/units.h"
#include "cli/text/columns.h"

namespace perfd {
namespace {

constexpr size_t kNoteColumn = 3;
constexpr size_t kInlineDetailColumns = 24;

std::string WakerPhrase(const WakerText& waker) {
  const std::string how_often = waker.share < 0.9 ? Percent(waker.share) + " of it " : "";
  if (waker.exited) return fmt::format("{}ended when {} exited", how_often, waker.who);
  if (waker.kind == WakerKind::kTimer) return how_often + "timed out";
  return fmt::format("{}woken by {}{}{}", how_often, waker.who, waker.where.empty() ? "" : ", at ",
                     waker.where);
}

// Whether the place has only a part of the activity's time.
bool IsPartial(const ActivityText& text) { return text.place_share < 0.9; }
std::string PartIn(const ActivityText& text) { return Percent(text.place_share) + " of it in"; }

// Nobody needs telling that a timer ends a sleep.
bool IsTelling(const WakerText& waker, Reason reason) {
  return waker.kind != WakerKind::kUnknown &&
         !(waker.kind == WakerKind::kTimer && reason == Reason::kSleep) &&
         !(waker.kind != WakerKind::kThread && reason == Reason::kDisk);
}

void AddChainNotes(const Report& report, const std::vector<ChainLink>& chain, size_t limit,
                   TextTable& table) {
  for (size_t i = 0; i < std::min(chain.size(), limit); ++i) {
    const ChainLink& link = chain[i];
    std::string note = "└";
    for (size_t level = 0; level < link.depth; ++level) note += "──";
    note += fmt::format(" {} meanwhile: {}", Percent(link.share),
                        ActivityPhrase(DescribeActivity(report, link.activity)));
    if (i + 1 < chain.size() && chain[i + 1].depth > link.depth) {
      note += "; " + WakerPhrase(DescribeWaker(report, link.activity));
    }
    table.Note(kNoteColumn, note);
  }
}

void AddActivityRow(const Report& report, const Activity& activity, const ActivityText& text,
                    const Weight& whole, TextTable& table) {
  const bool fits = !text.detail.empty() && Columns(text.detail) <= kInlineDetailColumns;
  std::string what = fits ? text.what + " " + text.detail : text.what;
  if (text.state == State::kRunnable && what == Name(text.state)) what = "waiting for a CPU";
  if (text.for_work) what += ", for work";
  std::string call = report.IsOwn(text.place) || text.call.empty() ? "" : text.call + " under ";
  if (IsPartial(text)) call.insert(0, PartIn(text) + " ");
  table.Add({Percent(Share(activity.weight.ns, whole.ns)),
             {Margin(activity.weight, whole), Ink::kDim},
             FormatDuration(activity.weight.ns),
             {what, InkOf(text.state)},
             text.place == FrameId{} ? TextTable::Cell("in many places", Ink::kDim)
                                     : TextTable::Cell(call + text.function, Ink::kBold),
             text.location});
  const std::string_view source = report.SourceLine(text.place);
  if (!source.empty() && text.state != State::kRunnable) {
    table.Note(kNoteColumn, {KeepStart(source, report.terminal().columns - 26), Ink::kDim});
  }
  if (!fits && !(text.detail + text.details).empty()) {
    table.Note(kNoteColumn,
               "on " + KeepEnd(text.detail, report.terminal().columns - 30) + text.details);
  }
}

void AddCallNotes(const Report& report, const ActivityText& text, TextTable& table) {
  if (report.IsOwn(text.place) && !(text.call + text.entry).empty()) {
    table.Note(kNoteColumn,
               fmt::format("in {}{}{}", text.call,
                           text.call.empty() || text.entry.empty() ? "" : " under ", text.entry));
  }
  if (!text.callers.empty()) table.Note(kNoteColumn, "called from " + text.callers);
}

}  // namespace

std::string ActivityPhrase(const ActivityText& text) {
  std::string phrase = text.what;
  if (!text.detail.empty()) phrase += " " + KeepEnd(text.detail, 60);
  if (text.state == State::kRunnable) phrase += " (waiting for a CPU)";
  if (text.place == FrameId{}) return phrase;
  phrase += (IsPartial(text) ? ", " + PartIn(text) : " in") + " " + text.Where();
  // Waits are told apart by two callers.
  const size_t second = text.callers.find(" ← ");
  const size_t end = second == std::string::npos || text.state != State::kBlocked
                         ? second
                         : text.callers.find(" ← ", second + 1);
  return text.callers.empty() ? phrase : phrase + " ← " + text.callers.substr(0, end);
}

std::string PlainActivityTable(const Report& report, const std::vector<Weight>& by_site,
                               size_t rows) {
  const std::vector<Activity> activities =
      GroupActivities(report, SitesWithWeight(by_site), Grouping::kByPlace);
  TextTable table({Fit::kRight, Fit::kKeepStart});
  for (const Activity& activity : std::span(activities).first(std::min(activities.size(), rows))) {
    if (activity.weight.ns < activities.front().weight.ns / 100) break;
    table.Add({FormatDuration(activity.weight.ns),
               {ActivityPhrase(DescribeActivity(report, activity)), Ink::kDim}});
  }
  return table.Render(report.terminal());
}

std::string ActivityTable(const Report& report, std::span<const Activity> activities,
                          const Weight& whole, const ActivityLayout& layout, WaitChains& chains) {
  TextTable table({Fit::kRight, Fit::kLeft, Fit::kRight, Fit::kLeft, Fit::kName, Fit::kLeft});
  size_t shown = 0;
  size_t explained = 0;
  for (; shown < std::min(activities.size(), layout.rows); ++shown) {
    const Activity& activity = activities[shown];
    const double share = Share(activity.weight.ns, whole.ns);
    if (share < layout.least_share && shown > 0) break;
    const ActivityText text = DescribeActivity(report, activity);
    AddActivityRow(report, activity, text, whole, table);
    if (text.state == State::kRunnable) continue;
    if (share < layout.least_explained_share || explained++ >= layout.explained_rows) continue;
    AddCallNotes(report, text, table);
    if (text.state != State::kBlocked) continue;
    if (const WakerText waker = DescribeWaker(report, activity); IsTelling(waker, text.reason)) {
      table.Note(kNoteColumn, WakerPhrase(waker));
      if (waker.kind != WakerKind::kThread) continue;
      AddChainNotes(report, chains.Follow(activity), layout.chain_links, table);
    }
  }
  TotalNs rest_ns = 0;
  for (const Activity& activity : activities.subspan(shown)) rest_ns += activity.weight.ns;
  if (Share(rest_ns, whole.ns) >= 0.005) {
    table.Add({Percent(Share(rest_ns, whole.ns)),
               "",
               FormatDuration(rest_ns),
               {FormatCount(activities.size() - shown) + " more", Ink::kDim}});
  }
  return table.Render(report.terminal());
}

}  // namespace perfd
