#include "cli/profile/loader.h"

#include <algorithm>

#include "cli/profile/stack_edits.h"

namespace perfd {
namespace {

// False if the sum would pass the limit.
bool AddWithinLimit(int64_t& sum, int64_t value) {
  if (value < 0 || value >= kMaxTotalNs - sum) return false;
  sum += value;
  return true;
}

absl::Status TooMuchTime() {
  return absl::OutOfRangeError("the samples add up to more than 146 years; read fewer at once");
}

template <class Row>
void AppendRows(std::vector<Row>& to, const std::vector<Row>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

}  // namespace

absl::Status ProfileLoader::Add(DecodedBatch& decoded) {
  if (decoded.starts_segment || importer_ == nullptr) {
    importer_ = std::make_unique<TableImporter>(decoded.tables, profile_.builder);
  }
  importer_->Import(decoded.batch);
  return Add(std::move(decoded.batch), decoded.origin);
}

absl::Status ProfileLoader::Add(Batch batch, const Origin& origin) {
  std::vector<Origin>& origins = profile_.origins;
  if (std::find(origins.rbegin(), origins.rend(), origin) == origins.rend()) {
    origins.push_back(origin);
  }
  AppendRows(late_names_, batch.late_names);
  for (const Total& total : batch.totals) {
    if (total.weight_ns >= kMaxTotalNs) return TooMuchTime();
    batch.samples.push_back({0, static_cast<int64_t>(total.weight_ns), total.thread, total.site});
  }
  PERFD_TRY(AddSamples(batch.samples));
  if (batch.end_ns != 0) {
    const bool first = profile_.end_ns == 0;
    profile_.begin_ns = first ? batch.begin_ns : std::min(profile_.begin_ns, batch.begin_ns);
    profile_.end_ns = std::max(profile_.end_ns, batch.end_ns);
  } else if (!batch.samples.empty()) {
    profile_.timed = false;
  }
  for (const Ledger& ledger : batch.ledgers) PERFD_TRY(AddLedger(ledger));
  AppendRows(profile_.memory, batch.memory);
  AppendRows(profile_.spans, batch.spans);
  AppendRows(profile_.calls, batch.calls);
  AddHealth(batch.health);
  for (std::string& notice : batch.notices) {
    if (notices_.insert(notice).second) profile_.notices.push_back(std::move(notice));
  }
  return absl::OkStatus();
}

absl::Status ProfileLoader::AddSamples(const std::vector<Sample>& samples) {
  const Tables& tables = profile_.tables();
  for (const Sample& sample : samples) {
    if (!AddWithinLimit(total_ns_, sample.weight_ns)) return TooMuchTime();
    const size_t identity = identities_(sample.thread);
    if (identity >= progress_.size()) progress_.resize(identity + 1);
    ThreadProgress& progress = progress_[identity];
    const Site& site = tables[sample.site];
    if (progress.unfinished) {
      Sample& wait = profile_.samples[*progress.unfinished];
      if (wait.time_ns + wait.weight_ns == sample.time_ns &&
          tables[wait.site].state == site.state) {
        wait = {wait.time_ns, wait.weight_ns + sample.weight_ns, sample.thread, sample.site};
        if (!site.unfinished) progress.unfinished.reset();
        continue;
      }
    }
    if (site.unfinished) progress.unfinished = profile_.samples.size();
    in_order_ = in_order_ && sample.time_ns >= progress.latest_ns;
    progress.latest_ns = sample.time_ns;
    profile_.samples.push_back(sample);
  }
  return absl::OkStatus();
}

absl::Status ProfileLoader::AddLedger(const Ledger& ledger) {
  ledgers_.resize(profile_.tables().threads.size());
  Ledger& sum = ledgers_[Index(ledger.thread)];
  sum.thread = ledger.thread;
  for (const auto field : kLedgerTimes) {
    if (!AddWithinLimit(ledger_total_ns_, ledger.*field)) return TooMuchTime();
    sum.*field += ledger.*field;
  }
  for (const auto field : kLedgerCounters) AddWithinLimit(sum.*field, ledger.*field);
  return absl::OkStatus();
}

void ProfileLoader::AddHealth(const Health& health) {
  Quality& quality = profile_.quality;
  AddWithinLimit(quality.cost_ns, health.cost_ns);
  AddWithinLimit(quality.capacity_ns, health.capacity_ns);
  if (health.period_ns != 0 &&
      (quality.shortest_period_ns == 0 || health.period_ns < quality.shortest_period_ns)) {
    quality.shortest_period_ns = health.period_ns;
  }
  quality.longest_period_ns = std::max(quality.longest_period_ns, health.period_ns);
  quality.worst_shedding = std::max(quality.worst_shedding, health.shedding);
  for (const auto& [cause, count] : health.losses) AddWithinLimit(quality.losses[cause], count);
}

Profile ProfileLoader::Finish() && {
  ApplyLateNames(profile_, late_names_);
  if (!in_order_) std::ranges::stable_sort(profile_.samples, {}, &Sample::time_ns);
  std::erase(ledgers_, Ledger{});
  profile_.ledgers = std::move(ledgers_);
  if (!profile_.timed) RecountLedgers(profile_);
  return std::move(profile_);
}

}  // namespace perfd
