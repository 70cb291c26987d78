// usage: synthetic_operations COUNT FILE
// Writes a recording of a made-up server's operations, of about 100 us each, sampled at 1 kHz. One
// in 200 also waits 20 ms for the disk, in `commit`.
#include <cstdio>
#include <random>

#include "base/file.h"
#include "base/units.h"
#include "proto/stream.h"

namespace perfd {
namespace {

constexpr int64_t kOperationsInBatch = 10'000;

absl::Status WriteOperations(int64_t count, const std::string& path) {
  PERFD_ASSIGN(const UniqueFd file, Open(path, O_WRONLY | O_CREAT | O_TRUNC));
  TableBuilder rows;
  const auto call = [&](StackId callers, std::string_view function) {
    return rows.Add(Stack{callers, rows.Add(Frame{rows.Add(function), rows.Add("/src/a.cc"), 1})});
  };
  const StackId serve = call(call({}, "main"), "serve");
  const SiteId running = rows.Add(Site{.stack = call(serve, "parse")});
  const SiteId waiting = rows.Add(Site{.stack = call(serve, "commit"),
                                       .state = State::kBlocked,
                                       .reason = Reason::kDisk,
                                       .exact = true});
  const ThreadId thread = rows.Add(Thread{rows.Add(Process{.pid = 1, .name = rows.Add("a")}), 1});
  const StringId name = rows.Add("request");

  std::mt19937 random(1);
  SegmentWriter writer({.target = "server", .frequency_hz = 1000});
  int64_t now_ns = kDay;
  int64_t unsampled_ns = 0;
  while (count > 0) {
    Batch batch{.begin_ns = now_ns, .health = {.period_ns = kMillisecond}};
    for (; count > 0 && std::ssize(batch.spans) < kOperationsInBatch; --count) {
      const int64_t begin_ns = now_ns;
      now_ns += 90 * kMicrosecond + random() % (20 * kMicrosecond);
      if ((unsampled_ns += now_ns - begin_ns) >= kMillisecond) {
        batch.samples.push_back({begin_ns, kMillisecond, thread, running});
        unsampled_ns -= kMillisecond;
      }
      if (random() % 200 == 0) {
        batch.samples.push_back({now_ns, 20 * kMillisecond, thread, waiting});
        now_ns += 20 * kMillisecond;
      }
      batch.spans.push_back({name, 0, thread, thread, begin_ns, now_ns});
    }
    batch.end_ns = now_ns;
    batch.last = count == 0;
    PERFD_ASSIGN(const std::string bytes, writer.Write(rows.tables(), std::move(batch)));
    PERFD_TRY(WriteAll(file.get(), bytes));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace perfd

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const absl::Status status = perfd::WriteOperations(std::atoll(argv[1]), argv[2]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
