#include <cmath>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/numbers.h"
#include "base/units.h"
#include "cli/source/imported.h"
#include "cli/text/columns.h"
#include "proto/totals.h"

namespace perfd {
namespace {

bool EndsInNumber(std::string_view stack) {
  const size_t before = stack.find_last_not_of("0123456789.");
  return before != stack.npos && (stack[before] == ' ' || stack[before] == '\t');
}

class FoldedParser {
 public:
  FoldedParser(const ImportedFile& file, TableBuilder& builder)
      : file_(file), builder_(builder), totals_(file, builder.tables()) {}

  absl::StatusOr<Batch> Parse() && {
    PERFD_TRY(TextLines(file_.bytes).ForEach([&](auto line) { return ParseLine(Trimmed(line)); }));
    if (lines_ > 1 && lines_with_two_numbers_ == lines_) {
      return absl::FailedPreconditionError(
          "each line ends in two counts, as in a differential flame graph's input; give the two "
          "files that it was made from to `perfd-ctl diff`, or if the first number is part of the "
          "name, join it on with '_'");
    }
    Batch batch{.totals = std::move(totals_).Take(),
                .health = {.period_ns = file_.count_ns},
                .notices = {UnitlessNotice(file_.count_ns)}};
    if (lines_with_two_numbers_ > 0) {
      batch.notices.push_back(
          fmt::format("{} of {} lines end in two numbers; the first is taken as part of the name, "
                      "not as a count",
                      FormatCount(lines_with_two_numbers_), FormatCount(lines_)));
    }
    return batch;
  }

 private:
  absl::Status ParseLine(std::string_view line) {
    const size_t space = line.find_last_of(" \t");
    const std::string_view number = line.substr(space + 1);
    const std::optional<double> parsed = NumberIn<double>(number);
    if (space == line.npos || !parsed) {
      return absl::DataLossError(fmt::format(
          "'{}' is not a stack and a count; the file must be a recording, a pprof file, the output "
          "of `perf script`, or folded stacks such as 'main;work 12'",
          Excerpt(line)));
    }
    const double count = *parsed;
    if (!(count >= 0 && count * file_.count_ns < kMaxImportedNs)) {
      return absl::OutOfRangeError(
          fmt::format("the count {} is negative or too large", KeepStart(number, 30)));
    }
    const std::string_view stack = Trimmed(line.substr(0, space));
    ++lines_;
    lines_with_two_numbers_ += EndsInNumber(stack);
    if (count == 0) return absl::OkStatus();
    PERFD_ASSIGN(const Site site, ParseStack(stack));
    const SiteId id = builder_.Add(site);
    const auto ns = static_cast<TotalNs>(std::round(count * file_.count_ns));
    return totals_.Add(TotalOfPeriods(builder_.tables(), ThreadId{}, id, ns, file_.count_ns));
  }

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
      PERFD_TRY(totals_.CheckSize());
    }
    return site;
  }

  bool ParseBracketed(std::string_view name, bool is_last, Site& site) {
    const bool is_marker = site.stack == StackId{} && ReadMarkerLabel(name, site);
    const bool is_state = is_last && name.ends_with(']') &&
                          ReadStateLabel(name.substr(1, name.size() - 2), site, builder_);
    return is_marker || is_state;
  }

  const ImportedFile& file_;
  TableBuilder& builder_;
  ImportedTotals totals_;
  int64_t lines_ = 0;
  int64_t lines_with_two_numbers_ = 0;
  absl::flat_hash_map<std::pair<std::string_view, bool>, FrameId> frames_;  // by name and in_kernel
};

}  // namespace

absl::StatusOr<Batch> ReadFolded(const ImportedFile& file, TableBuilder& builder) {
  return FoldedParser(file, builder).Parse();
}

}  // namespace perfd
