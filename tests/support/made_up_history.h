// A history whose answers are known, written as the daemon would have left it.
#pragma once

#include <sys/stat.h>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "proto/stream.h"

namespace perfd::test {

// In each segment `server` (pid 10) runs a quarter of the time in `hot` and the rest in `cold`, and
// the threads of `sleeper` (pid 20) sleep. `cron` runs for a second in the segment `cron_segment`.
struct MadeUpHistory {
  static constexpr int64_t kFirstNumber = 60;
  static constexpr int64_t kBatches = 10;

  int64_t segments = 20;
  int64_t segment_ns = 15 * kMinute;
  int64_t samples_in_batch = 200;
  int32_t sleepers = 1;
  int64_t cron_segment = 7;
  bool has_tasks = false;         // a crowd of 1,000 of the server's, which sleeps
  char version = kStreamVersion;  // nothing in it is new since version 1
  int64_t begin_ns = (UnixNs() - segments * segment_ns - kHour) / kSecond * kSecond;

  void Save(const std::string& directory) const {
    mkdir(directory.c_str(), 0700);
    for (int64_t n = 0; n < segments; ++n) {
      const int64_t start_ns = begin_ns + n * segment_ns;
      const std::string name =
          fmt::format("{:012}_{}_{}.perfd", kFirstNumber + n, start_ns, start_ns + segment_ns);
      std::string bytes = Segment(start_ns, n == cron_segment);
      bytes[kStreamMagic.size()] = version;
      if (!WriteFile(fmt::format("{}/{}", directory, name), bytes).ok())
        throw std::runtime_error(name);
    }
  }

 private:
  std::string Segment(int64_t time_ns, bool has_cron) const {
    TableBuilder rows;
    const auto thread = [&](std::string_view name, int32_t pid, int32_t tid) {
      const Process process{.pid = pid, .name = rows.Add(name), .cgroup = rows.Add(name)};
      return rows.Add(Thread{rows.Add(process), tid, process.name});
    };
    const auto stack = [&](std::string_view name) {
      return rows.Add(Stack{{}, rows.Add(Frame{rows.Add(name)})});
    };
    const SiteId hot = rows.Add(Site{.stack = stack("hot")});
    const SiteId cold = rows.Add(Site{.stack = stack("cold")});
    const SiteId asleep = rows.Add(Site{.stack = stack("nap"),
                                        .state = State::kBlocked,
                                        .reason = Reason::kSleep,
                                        .exact = true,
                                        .unfinished = true});
    SegmentWriter writer({.target = "all", .continuous = true});
    std::string bytes;
    const int64_t batch_ns = segment_ns / kBatches;
    const int64_t sample_ns = batch_ns / samples_in_batch;
    for (int n = 0; n < kBatches; ++n, time_ns += batch_ns) {
      Batch batch{time_ns, time_ns + batch_ns};
      const ThreadId server = thread("server", 10, 10);
      for (int64_t at = 0; at < samples_in_batch; ++at) {
        batch.samples.push_back({time_ns + at * sample_ns, sample_ns, server, at % 4 ? cold : hot});
      }
      batch.ledgers.push_back({server, batch_ns});
      for (int32_t tid = 20; tid < 20 + sleepers; ++tid) {
        batch.samples.push_back({time_ns, batch_ns, thread("sleeper", 20, tid), asleep});
        batch.ledgers.push_back({.thread = batch.samples.back().thread, .blocked_ns = batch_ns});
      }
      if (has_tasks) {
        const Thread crowd{
            rows.tables()[server].process, 0, {}, rows.Add(Task{.crowd = Crowd::kBusy})};
        batch.task_samples.push_back({time_ns, 1000 * batch_ns, rows.Add(crowd), asleep});
      }
      if (has_cron && n == 0) {
        batch.samples.push_back({time_ns, kSecond, thread("cron", 5, 5), hot});
        batch.ledgers.push_back({batch.samples.back().thread, kSecond});
      }
      bytes += writer.Write(rows.tables(), std::move(batch)).value();
    }
    return bytes;
  }
};

}  // namespace perfd::test
