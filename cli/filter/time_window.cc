#include "cli/filter/time_window.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include "base/units.h"

namespace perfd {
namespace {

// The time of day, on the local date `days` after that of `unix_ns`.
int64_t OnDayOf(int64_t unix_ns, int days, int64_t time_of_day_ns) {
  const absl::TimeZone zone = absl::LocalTimeZone();
  const absl::CivilSecond midnight = absl::ToCivilDay(absl::FromUnixNanos(unix_ns), zone) + days;
  return absl::ToUnixNanos(absl::FromCivil(midnight + time_of_day_ns / kSecond, zone) +
                           absl::Nanoseconds(time_of_day_ns % kSecond));
}

int64_t LastOccurrence(int64_t time_of_day_ns, int64_t limit_ns) {
  const int64_t same_day_ns = OnDayOf(limit_ns, 0, time_of_day_ns);
  return same_day_ns <= limit_ns ? same_day_ns : OnDayOf(limit_ns, -1, time_of_day_ns);
}

int64_t NextOccurrence(int64_t time_of_day_ns, int64_t limit_ns) {
  const int64_t same_day_ns = OnDayOf(limit_ns, 0, time_of_day_ns);
  return same_day_ns >= limit_ns ? same_day_ns : OnDayOf(limit_ns, 1, time_of_day_ns);
}

int64_t ResolveTime(const TimeSpec& time, TimeWindow extent) {
  if (time.kind == TimeSpec::Kind::kTimeOfDay) return LastOccurrence(time.ns, extent.end_ns);
  return time.ns + (time.kind == TimeSpec::Kind::kFromStart ? extent.begin_ns : 0);
}

}  // namespace

absl::StatusOr<TimeSpec> ParseTimeSpec(const std::string& text, int64_t now_ns) {
  using Kind = TimeSpec::Kind;
  if (text == "now") return TimeSpec{Kind::kUnix, now_ns};
  const bool marked = text.starts_with('+') || text.starts_with('@');
  if (const absl::StatusOr<int64_t> ns = ParseDuration(text.substr(marked ? 1 : 0)); ns.ok()) {
    if (text.starts_with('+')) return TimeSpec{Kind::kFromStart, *ns};
    return TimeSpec{Kind::kUnix, marked ? *ns : std::max<int64_t>(now_ns - *ns, 0)};
  }
  absl::Time time;
  for (const char* format : {"%H:%M", "%H:%M:%E*S"}) {
    if (absl::ParseTime(format, text, absl::UTCTimeZone(), &time, nullptr)) {
      return TimeSpec{Kind::kTimeOfDay, absl::ToUnixNanos(time)};
    }
  }
  for (const char* format : {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%dT%H:%M",
                             "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M:%E*S%Ez"}) {
    if (absl::ParseTime(format, text, absl::LocalTimeZone(), &time, nullptr)) {
      return TimeSpec{Kind::kUnix, std::max<int64_t>(absl::ToUnixNanos(time), 0)};
    }
  }
  return absl::InvalidArgumentError(fmt::format(
      "'{}' is not a time; write an age (10m), a clock time (03:10), a date (2026-03-01 03:10) or "
      "an offset into the recording (+2s)",
      text));
}

absl::StatusOr<TimeWindow> ResolveWindow(const std::optional<TimeSpec>& since,
                                         const std::optional<TimeSpec>& until, TimeWindow extent) {
  TimeWindow window;
  if (since) window.begin_ns = ResolveTime(*since, extent);
  const int64_t start_ns = since ? window.begin_ns : extent.begin_ns;
  if (until && until->kind == TimeSpec::Kind::kTimeOfDay && start_ns != 0) {
    window.end_ns = NextOccurrence(until->ns, start_ns);
  } else if (until) {
    window.end_ns = ResolveTime(*until, extent);
  }
  if (since && until && window.begin_ns >= window.end_ns) {
    return absl::InvalidArgumentError("--since must be earlier than --until");
  }
  return window;
}

}  // namespace perfd
