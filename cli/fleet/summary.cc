#include "cli/fleet/summary.h"

#include <algorithm>
#include <map>

#include "cli/fleet/row_binary.h"
#include "cli/profile/threads.h"

namespace perfd {
namespace {

// A sample is spread over the intervals that it covers, up to this long. The last takes the rest.
constexpr int64_t kLongestSpreadNs = kDay;

uint64_t SegmentId(const DecodedBatch& first) {
  RowWriter content;
  content.Add(first.origin.host, first.origin.target, first.batch.begin_ns, first.batch.end_ns);
  for (const Sample& sample : first.batch.samples) {
    content.Add(sample.time_ns, sample.weight_ns, first.tables[sample.thread].tid);
  }
  return content.Hash();
}

std::string_view DefaultService(const Tables& tables, const Process& process) {
  constexpr std::string_view kSuffix = ".service";
  constexpr int32_t kKernelThreadsParent = 2;
  const std::string_view unit = tables[process.unit];
  if (unit.ends_with(kSuffix)) return unit.substr(0, unit.size() - kSuffix.size());
  const bool of_kernel =
      process.executable == StringId{} &&
      (process.pid == kKernelThreadsParent || process.parent_pid == kKernelThreadsParent);
  if (of_kernel) return "kernel";
  return process.name == StringId{} ? "unknown" : std::string_view(tables[process.name]);
}

}  // namespace

Summary::Summary(const DecodedBatch& first)
    : segment_id_(SegmentId(first)), importer_(first.tables, builder_) {}

void Summary::Add(const DecodedBatch& decoded) {
  const Tables& from = decoded.tables;
  const Batch& batch = decoded.batch;
  processes_.resize(from.processes.size());
  sites_.resize(from.sites.size());
  stacks_.resize(from.stacks.size());
  if (unsent_.empty()) unsent_begin_ns_ = batch.begin_ns;
  end_ns_ = batch.end_ns;

  const std::vector<bool> idle =
      FindIdleThreads(from, batch.samples, batch.end_ns - batch.begin_ns, /*timed=*/true);
  for (const Sample& sample : batch.samples) {
    Total total{.time_ns = sample.time_ns - sample.time_ns % kSummaryIntervalNs,
                .process = ImportProcess(decoded, from[sample.thread].process),
                .site = ImportSite(from, sample.site),
                .idle = idle[Index(sample.thread)],
                .period_ns = batch.health.period_ns};
    for (int64_t done_ns = 0; done_ns < sample.weight_ns; total.time_ns += kSummaryIntervalNs) {
      const int64_t reach_ns = total.time_ns - sample.time_ns + kSummaryIntervalNs;
      const bool last = reach_ns >= std::min(sample.weight_ns, kLongestSpreadNs);
      total.weight_ns = (last ? sample.weight_ns : reach_ns) - done_ns;
      done_ns += total.weight_ns;
      Charge(total);
    }
  }
}

void Summary::Charge(Total total) {
  const int64_t more_ns = std::exchange(total.weight_ns, 0);
  const auto [entry, is_new] =
      index_.try_emplace({total.time_ns, total.process, total.site, total.idle}, totals_.size());
  if (is_new) totals_.push_back(total);
  Total& sum = totals_[entry->second];
  if (sum.unsent_ns == 0) unsent_.push_back(entry->second);
  sum.weight_ns += more_ns;
  sum.unsent_ns += more_ns;
  sum.period_ns = std::max(sum.period_ns, total.period_ns);
}

ProcessId Summary::ImportProcess(const DecodedBatch& decoded, ProcessId id) {
  ProcessId& known = processes_[Index(id)];
  if (known != ProcessId{}) return known;
  const Tables& from = decoded.tables;
  const Process& process = from[id];
  std::map<std::string_view, std::string_view> labels = {
      {kServiceLabel, DefaultService(from, process)}};
  for (const auto& [key, value] : process.labels) labels[from[key]] = from[value];
  Process row{
      .host = builder_.Add(process.host != StringId{} ? from[process.host] : decoded.origin.host),
      .name = importer_(process.name),
      .cgroup = importer_(process.cgroup),
      .unit = importer_(process.unit),
      .container = importer_(process.container)};
  for (const auto& [key, value] : labels)
    row.labels.emplace_back(builder_.Add(key), builder_.Add(value));
  return known = builder_.Add(row);
}

SiteId Summary::ImportSite(const Tables& from, SiteId id) {
  SiteId& known = sites_[Index(id)];
  if (known != SiteId{}) return known;
  const Site& site = from[id];
  const KnownStack stack = ImportStack(from, site.stack);
  Site row{.stack = stack.id, .state = site.state, .reason = site.reason, .cut = site.cut};
  if (stack.depth > kMaxShippedFrames) {
    std::vector<FrameId> innermost;
    for (StackId rest = stack.id; innermost.size() < kMaxShippedFrames;
         rest = tables()[rest].callers) {
      innermost.push_back(tables()[rest].frame);
    }
    row.cut = Cut::kTooDeep;
    for (row.stack = {}; !innermost.empty(); innermost.pop_back()) {
      row.stack = builder_.Add(Stack{row.stack, innermost.back()});
    }
  }
  return known = builder_.Add(row);
}

Summary::KnownStack Summary::ImportStack(const Tables& from, StackId id) {
  std::vector<StackId> missing;
  for (; id != StackId{} && stacks_[Index(id)].depth == 0; id = from[id].callers) {
    missing.push_back(id);
  }
  KnownStack stack = stacks_[Index(id)];
  for (; !missing.empty(); missing.pop_back()) {
    Frame frame = from[from[missing.back()].frame];
    const uint64_t start = frame.entry != 0 ? frame.entry : frame.offset;
    frame.entry = frame.function == StringId{} ? start : 0;
    frame.offset = 0;
    frame.awaits_name = {};  // an address in generated code means nothing outside its process
    frame.function = importer_(frame.function);
    frame.file = importer_(frame.file);
    frame.module = builder_.Add(
        Module{importer_(from[frame.module].path), importer_(from[frame.module].build_id)});
    stack = {builder_.Add(Stack{stack.id, builder_.Add(frame)}), stack.depth + 1};
    stacks_[Index(missing.back())] = stack;
  }
  return stack;
}

std::string_view Summary::ServiceOf(ProcessId process) const {
  for (const auto& [key, value] : tables()[process].labels) {
    if (tables()[key] == kServiceLabel) return tables()[value];
  }
  return {};
}

std::vector<Summary::Total> Summary::Unsent() const {
  std::vector<Total> totals;
  totals.reserve(unsent_.size());
  for (const size_t at : unsent_) totals.push_back(totals_[at]);
  // Like rows together compress better.
  std::ranges::sort(totals, {}, [](const Total& total) {
    return std::tuple(total.process, total.time_ns, total.idle, total.site);
  });
  return totals;
}

void Summary::MarkSent() {
  for (const size_t at : unsent_) totals_[at].unsent_ns = 0;
  unsent_.clear();
}

}  // namespace perfd
