#include <charconv>
#include <cmath>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "cli/source/imported.h"
#include "cli/text/columns.h"
#include "proto/totals.h"

namespace perfd {
namespace {

std::string_view Trimmed(std::string_view text) {
  // Files that were joined end to end have a byte order mark at each seam.
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

class FoldedParser {
 public:
  FoldedParser(int64_t count_ns, TableBuilder& builder)
      : count_ns_(count_ns), builder_(builder), budget_(builder.tables()) {}

  absl::Status ParseLine(std::string_view line, std::vector<Total>& totals) {
    const size_t space = line.find_last_of(" \t");
    const std::string_view number = line.substr(space + 1);
    double count = -1;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), count);
    if (space == line.npos || error != std::errc() || end != number.end()) {
      return absl::DataLossError(fmt::format(
          "'{}' is not a stack and a count; the file must be a recording, a pprof file, or folded "
          "stacks such as 'main;work 12'",
          KeepEnd(ValidUtf8(line.substr(line.size() - std::min<size_t>(line.size(), 200))), 40)));
    }
    if (!(count >= 0 && count * count_ns_ < kMaxImportedNs)) {
      return absl::OutOfRangeError(
          fmt::format("the count {} is negative or too large", KeepStart(number, 30)));
    }
    if (count == 0) return absl::OkStatus();
    PERFD_ASSIGN(const Site site, ParseStack(Trimmed(line.substr(0, space))));
    const SiteId id = builder_.Add(site);
    const auto ns = static_cast<TotalNs>(std::round(count * count_ns_));
    totals.push_back(TotalOfPeriods(builder_.tables(), ThreadId{}, id, ns, count_ns_));
    return budget_.Check(totals.size());
  }

 private:
  absl::StatusOr<Site> ParseStack(std::string_view text) {
    Site site;
    for (bool in_kernel = false; !text.empty();) {
      const std::string_view name = text.substr(0, text.find(';'));
      text.remove_prefix(std::min(name.size() + 1, text.size()));
      if (name.empty() || (name.starts_with('[') && ParseBracketed(name, text.empty(), site))) {
        continue;
      }
      // Whatever lies beneath a system call is the kernel's.
      const Tables& tables = builder_.tables();
      in_kernel = in_kernel || tables[tables[site.stack].frame].role == FrameRole::kSystemCall;
      const auto [frame, is_new] = frames_.try_emplace({name, in_kernel});
      if (is_new) {
        Frame row = ImportedFrame(name, builder_);
        if (in_kernel) row.kind = FrameKind::kKernel;
        frame->second = builder_.Add(row);
      }
      site.stack = builder_.Add(Stack{site.stack, frame->second});
      PERFD_TRY(budget_.Check(0));
    }
    return site;
  }

  bool ParseBracketed(std::string_view name, bool is_last, Site& site) {
    const bool is_marker = site.stack == StackId{} && ReadMarkerLabel(name, site);
    const bool is_state = is_last && name.ends_with(']') &&
                          ReadStateLabel(name.substr(1, name.size() - 2), site, builder_);
    return is_marker || is_state;
  }

  int64_t count_ns_;
  TableBuilder& builder_;
  ImportBudget budget_;
  absl::flat_hash_map<std::pair<std::string_view, bool>, FrameId> frames_;  // by name and in_kernel
};

}  // namespace

absl::StatusOr<Batch> ReadFolded(std::string_view text, int64_t count_ns, TableBuilder& builder) {
  Batch batch{.health = {.period_ns = count_ns}, .notices = {UnitlessNotice(count_ns)}};
  FoldedParser parser(count_ns, builder);
  const char line_end = text.find('\n') == text.npos ? '\r' : '\n';
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find(line_end));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = Trimmed(line.substr(0, line.find_last_not_of('\r') + 1));
    if (line.empty() || line.starts_with('#')) continue;
    if (const absl::Status status = parser.ParseLine(line, batch.totals); !status.ok()) {
      return WithContext(status, fmt::format("line {}", number));
    }
  }
  return batch;
}

}  // namespace perfd
