#include "base/units.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>

namespace perfd {
namespace {

struct Unit {
  std::string_view name;
  int64_t size;
};

// Sums every NUMBER UNIT pair in the text. Negative if it is anything else, or overflows.
double ParseQuantity(std::string_view original, std::span<const Unit> units) {
  const std::string lower = absl::AsciiStrToLower(std::string(original));
  std::string_view text = lower;
  double total = text.empty() ? -1 : 0;
  while (!text.empty()) {
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (error != std::errc() || number < 0) return -1;
    text.remove_prefix(end - text.begin());
    if (text.starts_with(' ')) text.remove_prefix(1);
    const std::string_view name = text.substr(0, text.find_first_of("0123456789"));
    text.remove_prefix(name.size());
    const auto unit = std::ranges::find(units, name, &Unit::name);
    if (unit == units.end()) return -1;
    total += number * static_cast<double>(unit->size);
  }
  return total < 4e18 ? total : -1;
}

// Three significant digits in the largest unit that fits. `units` ascend.
std::string FormatQuantity(double value, std::span<const Unit> units) {
  const Unit* unit = &units.front();
  for (const Unit& larger : units) {
    if (std::abs(value) >= larger.size) unit = &larger;
  }
  const double scaled = value / static_cast<double>(unit->size);
  const double size = std::abs(scaled);
  const int decimals = unit->size == 1 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", scaled, decimals, unit->name);
}

}  // namespace

absl::StatusOr<int64_t> ParseDuration(std::string_view text) {
  static constexpr Unit kUnits[] = {
      {"ns", 1},      {"us", kMicrosecond}, {"ms", kMillisecond}, {"s", kSecond}, {"", kSecond},
      {"m", kMinute}, {"min", kMinute},     {"h", kHour},         {"d", kDay},    {"w", 7 * kDay}};
  const double ns = ParseQuantity(text, kUnits);
  if (ns >= 0) return std::llround(ns);
  return absl::InvalidArgumentError(
      fmt::format("'{}' is not a duration; write it like 500ms, 10s, 5m, 2h or 7d", text));
}

absl::StatusOr<int64_t> ParseSize(std::string_view text) {
  static constexpr Unit kUnits[] = {
      {"", 1},          {"b", 1},         {"k", 1 << 10},    {"kb", 1 << 10},   {"kib", 1 << 10},
      {"m", 1 << 20},   {"mb", 1 << 20},  {"mib", 1 << 20},  {"g", 1 << 30},    {"gb", 1 << 30},
      {"gib", 1 << 30}, {"t", 1LL << 40}, {"tb", 1LL << 40}, {"tib", 1LL << 40}};
  const double bytes = ParseQuantity(text, kUnits);
  if (bytes >= 0) return std::llround(bytes);
  return absl::InvalidArgumentError(
      fmt::format("'{}' is not a size; write it like 512K, 200M or 2G", text));
}

std::string FormatDuration(__int128_t ns) {
  static constexpr Unit kUnits[] = {{"ns", 1},      {"µs", kMicrosecond}, {"ms", kMillisecond},
                                    {"s", kSecond}, {"min", kMinute},     {"h", kHour},
                                    {"d", kDay},    {"years", 365 * kDay}};
  if (ns == 0) return "0 s";
  // Seconds and hours serve up to a thousand, since they are easier to compare.
  const double size_ns = std::abs(static_cast<double>(ns));
  const size_t usable = size_ns < 1000 * kSecond ? 4
                        : size_ns < 1000 * kHour ? 6
                                                 : std::size(kUnits);
  return FormatQuantity(static_cast<double>(ns), std::span(kUnits, usable));
}

std::string FormatSize(int64_t bytes) {
  static constexpr Unit kUnits[] = {
      {"B", 1}, {"KB", 1 << 10}, {"MB", 1 << 20}, {"GB", 1 << 30}, {"TB", 1LL << 40}};
  return FormatQuantity(bytes, kUnits);
}

std::string Plural(int64_t count, std::string_view noun) {
  const std::string_view ending = count == 1 ? "" : noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", FormatCount(count), noun, ending);
}

std::string FormatCount(int64_t count) {
  std::string text = std::to_string(count);
  for (int at = static_cast<int>(text.size()) - 3; at > (count < 0 ? 1 : 0); at -= 3) {
    text.insert(at, ",");
  }
  return text;
}

std::string FormatTime(int64_t unix_ns) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixNanos(unix_ns), absl::LocalTimeZone());
}

}  // namespace perfd
