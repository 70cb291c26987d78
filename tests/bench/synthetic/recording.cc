// usage: synthetic_recording SAMPLES FILE
// Writes a recording of a large, made-up server: 16 threads, 5,000 functions, and 100,000 stacks
// about 30 frames deep. Two fifths of the samples are waits.
#include <cstdio>
#include <random>

#include "base/file.h"
#include "base/units.h"
#include "proto/stream.h"
#include "tests/bench/synthetic/made_up_code.h"

namespace perfd {
namespace {

constexpr int kThreads = 16;
constexpr int kFunctions = 5000;
constexpr int kSites = 100'000;

class Server {
 public:
  Server() {
    MadeUpCode code(rows_, "server", kFunctions, random_);
    const ProcessId process = rows_.Add(Process{.pid = 1, .name = rows_.Add("server")});
    for (int tid = 1; tid <= kThreads; ++tid) rows_.Add(Thread{process, tid, rows_.Add("worker")});
    for (int n = 0; n < kSites; ++n) AddSite(code);
  }

  const Tables& tables() const { return rows_.tables(); }

  Batch Second(int64_t begin_ns, int64_t samples) {
    Batch batch{begin_ns, begin_ns + kSecond};
    for (int64_t n = 0; n < samples; ++n) {
      const Sample sample{begin_ns + n / kThreads * kMillisecond, kMillisecond,
                          static_cast<ThreadId>(1 + n % kThreads),
                          static_cast<SiteId>(1 + Below(1 + Below(tables().sites.size() - 1)))};
      if (n < kThreads) batch.ledgers.push_back({sample.thread});
      Ledger& ledger = batch.ledgers[n % kThreads];
      (tables()[sample.site].state == State::kRunning ? ledger.running_ns : ledger.blocked_ns) +=
          kMillisecond;
      batch.samples.push_back(sample);
    }
    return batch;
  }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  void AddSite(MadeUpCode& code) {
    Site site{.stack = code.AddStack()};
    if (Below(5) < 2) {
      site.state = State::kBlocked;
      site.reason = Reason::kLock;
      site.waker = WakerKind::kThread;
      site.waker_thread = static_cast<ThreadId>(1 + Below(kThreads));
      site.waker_stack = code.AnyStack();
    }
    rows_.Add(site);
  }

  std::mt19937 random_{1};
  TableBuilder rows_;
};

absl::Status WriteSynthetic(int64_t samples, const std::string& path) {
  PERFD_ASSIGN(const UniqueFd fd, Open(path, O_WRONLY | O_CREAT | O_TRUNC));
  Server server;
  SegmentWriter writer({.target = "server"});
  for (int64_t begin_ns = kDay; samples > 0; begin_ns += kSecond) {
    Batch batch = server.Second(begin_ns, std::min<int64_t>(samples, kThreads * 1000));
    samples -= std::ssize(batch.samples);
    batch.last = samples == 0;
    PERFD_ASSIGN(const std::string bytes, writer.Write(server.tables(), std::move(batch)));
    PERFD_TRY(WriteAll(fd.get(), bytes));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace perfd

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const absl::Status status = perfd::WriteSynthetic(std::atoll(argv[1]), argv[2]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
