#include "daemon/history/owner_filter.h"

#include <algorithm>

namespace perfd {
namespace {

using TextLabel = std::pair<std::string, std::string>;

bool HasLabel(const Tables& tables, ProcessId process, const TextLabel& wanted) {
  return std::ranges::any_of(tables[process].labels, [&](const Label& label) {
    return tables[label.first] == wanted.first && tables[label.second] == wanted.second;
  });
}

class OwnRowsImporter : public TableImporter {
 public:
  OwnRowsImporter(const Tables& from, TableBuilder& to, const TextLabel& label)
      : TableImporter(from, to), label_(label) {}

 private:
  using TableImporter::Imported;

  bool IsOwn(ThreadId thread) const { return HasLabel(from(), from()[thread].process, label_); }

  Site Imported(Site row) override {
    if (row.waker == WakerKind::kThread && !IsOwn(row.waker_thread)) {
      row = WithEndingOf(row, {.waker = WakerKind::kOutOfScope, .unfinished = row.unfinished});
    }
    for (ThreadId* thread : {&row.waker_thread, &row.owner, &row.counterpart}) {
      if (!IsOwn(*thread)) *thread = {};
    }
    if (row.waker_thread == ThreadId{}) row.waker_stack = {};
    return TableImporter::Imported(row);
  }

  const TextLabel& label_;
};

// Only what is named here is kept, so a new kind of row stays hidden until it is.
Batch OwnRows(const Tables& tables, const Batch& all, const TextLabel& label) {
  Batch own{.begin_ns = all.begin_ns, .end_ns = all.end_ns, .health = all.health};
  own.health.merged_threads = 0;
  const auto copy = [&](auto... members) {
    const auto is_own = [&](const auto& row) {
      return HasLabel(tables, tables[row.thread].process, label);
    };
    (std::ranges::copy_if(all.*members, std::back_inserter(own.*members), is_own), ...);
  };
  copy(&Batch::samples, &Batch::ledgers, &Batch::totals, &Batch::task_samples, &Batch::task_ledgers,
       &Batch::task_totals, &Batch::holdings);
  std::ranges::copy_if(all.memory, std::back_inserter(own.memory), [&](const MemoryReading& row) {
    return HasLabel(tables, row.process, label);
  });
  return own;
}

}  // namespace

OwnerFilter::OwnerFilter(TextLabel label, ByteSink sink)
    : label_(std::move(label)),
      writer_(std::move(sink), [this](const Tables& from, TableBuilder& to) {
        return std::make_unique<OwnRowsImporter>(from, to, label_);
      }) {}

absl::Status OwnerFilter::Feed(std::string_view bytes) {
  reader_.Feed(bytes);
  while (true) {
    PERFD_ASSIGN(std::optional<DecodedBatch> next, reader_.Next());
    if (!next) return absl::OkStatus();
    next->batch = OwnRows(next->tables, next->batch, label_);
    PERFD_TRY(writer_.Add(*next));
  }
}

}  // namespace perfd
