#include <algorithm>
#include <tuple>

#include <google/protobuf/wire_format_lite.h>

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

std::vector<PackedSample> Pack(const Batch& batch, std::vector<SiteId>& last_sites) {
  std::vector<PackedSample> rows;
  rows.reserve(batch.samples.size());
  const Sample* before = nullptr;
  for (const Sample& sample : batch.samples) {
    const int64_t expected_ns = before != nullptr && before->thread == sample.thread
                                    ? before->time_ns + before->weight_ns
                                    : batch.begin_ns;
    const bool same = std::exchange(last_sites[Index(sample.thread)], sample.site) == sample.site;
    rows.push_back(
        {sample.thread, same ? 0 : Index(sample.site) + 1,
         google::protobuf::internal::WireFormatLite::ZigZagEncode64(sample.time_ns - expected_ns),
         sample.weight_ns});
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
}

void WriteHealth(const Health& health, pb::Health* message) {
  message->set_period_ns(health.period_ns);
  message->set_cost_ns(health.cost_ns);
  message->set_capacity_ns(health.capacity_ns);
  message->set_shedding(Index(health.shedding));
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

  auto& [strings, modules, frames, stacks, processes, threads, sites] = rows_sent_;
  for (const std::string& text : Unsent(tables.strings, strings)) message.add_strings(text);
  WriteRows(Unsent(tables.modules, modules), message.mutable_modules());
  WriteRows(Unsent(tables.frames, frames), message.mutable_frames());
  WriteRows(Unsent(tables.stacks, stacks), message.mutable_stacks());
  const std::span<const Process> new_processes = Unsent(tables.processes, processes);
  WriteRows(new_processes, message.mutable_processes());
  for (const Process& process : new_processes) {
    WriteRows<Label>(process.labels, message.mutable_processes()->add_labels());
  }
  WriteRows(Unsent(tables.threads, threads), message.mutable_threads());
  WriteRows(Unsent(tables.sites, sites), message.mutable_sites());

  std::ranges::stable_sort(batch.samples, [](const Sample& a, const Sample& b) {
    return std::tie(a.thread, a.time_ns) < std::tie(b.thread, b.time_ns);
  });
  std::ranges::stable_sort(batch.ledgers, {}, &Ledger::thread);
  last_sites_.resize(tables.threads.size());
  WriteRows<PackedSample>(Pack(batch, last_sites_), message.mutable_samples());
  WriteRows<Ledger>(batch.ledgers, message.mutable_ledgers());
  WriteRows<MemoryReading>(batch.memory, message.mutable_memory());
  WriteRows<Span>(batch.spans, message.mutable_spans());
  WriteRows<CallCount>(batch.calls, message.mutable_calls());
  WriteHealth(batch.health, message.mutable_health());
  for (const std::string& notice : batch.notices) message.add_notices(notice);
  message.set_last(batch.last);
  return message.SerializeAsString();
}

}  // namespace perfd
