#include <algorithm>
#include <cmath>
#include <tuple>

#include "proto/batch_codec.h"
#include "proto/columns.h"

namespace perfd {
namespace {

template <class Row, class Message>
void WriteRows(std::span<const Row> rows, Message* message) {
  bool first = true;  // always written, since it gives the count of rows
  Columns(*message, [&]<class Column>(Column* column, auto member) {
    column->Reserve(static_cast<int>(rows.size()));
    uint64_t previous = 0;
    uint64_t any_bits = 0;
    for (const Row& row : rows) {
      const auto value = static_cast<uint64_t>(row.*member);
      column->AddAlreadyReserved(kDifferences<Column> ? value - previous : value);
      previous = value;
      any_bits |= value;
    }
    if (!std::exchange(first, false) && any_bits == 0) column->Clear();
  });
}

template <class Row>
std::span<const Row> Unsent(const std::vector<Row>& table, size_t& sent) {
  return std::span(table).subspan(std::exchange(sent, table.size()));
}

template <class Row, class Message>
void WriteLabelledRows(std::span<const Row> rows, Message* message) {
  WriteRows(rows, message);
  for (const Row& row : rows) WriteRows<Label>(row.labels, message->add_labels());
}

std::vector<PackedTotal> Pack(const std::vector<Total>& totals) {
  std::vector<PackedTotal> rows;
  rows.reserve(totals.size());
  const auto root_ns = [](double square) {
    return std::llround(std::min(std::sqrt(square), kQuantityLimit / 2.0));
  };
  for (const Total& total : totals) {
    rows.push_back({total.thread, total.site,
                    static_cast<int64_t>(total.weight_ns % kQuantityLimit),
                    static_cast<uint32_t>(total.weight_ns >> kQuantityBits), total.samples,
                    total.longest_ns, root_ns(total.variance), root_ns(total.squares)});
  }
  return rows;
}

std::vector<PackedSample> Pack(std::vector<Sample> samples, int64_t begin_ns,
                               std::vector<SiteId>& last_sites) {
  std::ranges::stable_sort(samples, [](const Sample& a, const Sample& b) {
    return std::tie(a.thread, a.time_ns) < std::tie(b.thread, b.time_ns);
  });
  std::vector<PackedSample> rows;
  rows.reserve(samples.size());
  const Sample* before = nullptr;
  for (const Sample& sample : samples) {
    const int64_t expected_ns = before != nullptr && before->thread == sample.thread
                                    ? before->time_ns + before->weight_ns
                                    : begin_ns;
    const bool same = std::exchange(last_sites[Index(sample.thread)], sample.site) == sample.site;
    rows.push_back({sample.thread, same ? 0 : Index(sample.site) + 1,
                    ZigZag(sample.time_ns - expected_ns), sample.weight_ns});
    before = &sample;
  }
  return rows;
}

void WriteOrigin(const Origin& origin, pb::Origin* message) {
  message->set_perfd_version(origin.perfd_version);
  message->set_host(origin.host);
  message->set_target(origin.target);
  message->set_frequency_hz(origin.frequency_hz);
  message->set_cpus(origin.cpus);
  message->set_continuous(origin.continuous);
  message->set_architecture(origin.architecture);
}

void WriteHealth(const Health& health, pb::Health* message) {
  message->set_period_ns(health.period_ns);
  message->set_cost_ns(health.cost_ns);
  message->set_capacity_ns(health.capacity_ns);
  message->set_shedding(Index(health.shedding));
  message->set_wakeups_logged(health.wakeups_logged);
  message->set_thinned(health.thinned);
  message->set_merged_threads(health.merged_threads);
  message->set_trap_ns(health.trap_ns);
  message->set_missing_ns(health.missing_ns);
  message->set_part_time_ns(health.part_time_ns);
  message->set_busiest_cost_ns(health.busiest_cost_ns);
  for (const auto& [cause, count] : health.losses) {
    pb::Loss* loss = message->add_losses();
    loss->set_cause(cause);
    loss->set_count(count);
  }
}

}  // namespace

std::string BatchEncoder::Encode(const Tables& tables, Batch batch) {
  pb::Batch message;
  if (std::exchange(first_, false)) WriteOrigin(origin_, message.mutable_origin());
  message.set_begin_ns(batch.begin_ns);
  message.set_end_ns(batch.end_ns);

  auto& [strings, modules, frames, stacks, processes, threads, sites, jit_addresses, tasks,
         event_types] = rows_sent_;
  for (const std::string& text : Unsent(tables.strings, strings)) message.add_strings(text);
  WriteRows(Unsent(tables.modules, modules), message.mutable_modules());
  WriteRows(Unsent(tables.frames, frames), message.mutable_frames());
  WriteRows(Unsent(tables.stacks, stacks), message.mutable_stacks());
  WriteLabelledRows(Unsent(tables.processes, processes), message.mutable_processes());
  WriteRows(Unsent(tables.threads, threads), message.mutable_threads());
  WriteRows(Unsent(tables.sites, sites), message.mutable_sites());
  WriteRows(Unsent(tables.jit_addresses, jit_addresses), message.mutable_jit_addresses());
  WriteLabelledRows(Unsent(tables.tasks, tasks), message.mutable_tasks());
  WriteRows(Unsent(tables.event_types, event_types), message.mutable_event_types());

  last_sites_.resize(tables.threads.size());
  const auto write_time = [&](std::vector<Sample>& samples, std::vector<Ledger>& ledgers,
                              pb::Samples* samples_out, pb::Ledgers* ledgers_out) {
    WriteRows<PackedSample>(Pack(std::move(samples), batch.begin_ns, last_sites_), samples_out);
    std::ranges::stable_sort(ledgers, {}, &Ledger::thread);
    WriteRows<Ledger>(ledgers, ledgers_out);
  };
  write_time(batch.samples, batch.ledgers, message.mutable_samples(), message.mutable_ledgers());
  write_time(batch.task_samples, batch.task_ledgers, message.mutable_task_samples(),
             message.mutable_task_ledgers());
  WriteRows<PackedTotal>(Pack(batch.totals), message.mutable_totals());
  WriteRows<PackedTotal>(Pack(batch.task_totals), message.mutable_task_totals());
  WriteRows<LateName>(batch.late_names, message.mutable_late_names());
  WriteRows<Wakeup>(batch.wakeups, message.mutable_wakeups());
  WriteRows<EventSample>(batch.events, message.mutable_events());
  WriteRows<MemoryReading>(batch.memory, message.mutable_memory());
  WriteRows<Holding>(batch.holdings, message.mutable_holdings());
  WriteRows<Span>(batch.spans, message.mutable_spans());
  WriteRows<CallCount>(batch.calls, message.mutable_calls());
  WriteHealth(batch.health, message.mutable_health());
  for (const std::string& notice : batch.notices) message.add_notices(notice);
  message.set_last(batch.last);
  return message.SerializeAsString();
}

}  // namespace perfd
