// usage: synthetic_history MINUTES DIRECTORY
// Writes the history of a busy, made-up machine up to the present. A week of it is about 1 GB.
// `server` has 32 threads and 100,000 stacks, `service0` to `service6` have 8 threads and 10,000
// stacks each, 40 daemons have 400 threads that sleep, a compiler starts every second, and `backup`
// runs once a day.
#include <cmath>
#include <cstdio>

#include "base/file.h"
#include "base/units.h"
#include "fold/recording_writer.h"
#include "tests/bench/synthetic/made_up_code.h"

namespace perfd {
namespace {

constexpr int64_t kBatchNs = 10 * kSecond;
constexpr int64_t kSegmentNs = 15 * kMinute;
constexpr int kSamplesOfBusyThread = 9;  // in a batch

struct Program {
  StringId name{};
  std::vector<ThreadId> threads;
  std::vector<SiteId> sites;  // the common ones first
};

class Machine {
 public:
  Machine() {
    busy_.push_back(AddProgram("server", 32, 5000, 100'000));
    for (int n = 0; n < 7; ++n) {
      busy_.push_back(AddProgram(fmt::format("service{}", n), 8, 1000, 10'000));
    }
    for (int n = 0; n < 40; ++n) {
      const Program daemon = AddProgram(fmt::format("daemon{}", n), 10, 20, 1);
      const SiteId asleep = rows_.Add(Site{.stack = tables()[daemon.sites[0]].stack,
                                           .state = State::kBlocked,
                                           .reason = Reason::kPoll,
                                           .exact = true,
                                           .unfinished = true});
      for (const ThreadId thread : daemon.threads) sleepers_.emplace_back(thread, asleep);
    }
    compiler_ = AddProgram("cc1plus", 0, 3000, 20'000);
    backup_ = AddProgram("backup", 2, 100, 300);
  }

  const Tables& tables() const { return rows_.tables(); }

  Batch BatchAt(int64_t begin_ns) {
    Batch batch{begin_ns, begin_ns + kBatchNs};
    batch.health.period_ns = kSecond / 19;
    for (const Program& program : busy_) Run(program, batch);
    if (begin_ns % kDay < 20 * kMinute) Run(backup_, batch);
    for (const auto& [thread, site] : sleepers_) {
      batch.samples.push_back({begin_ns, kBatchNs, thread, site});
      batch.ledgers.push_back({.thread = thread, .blocked_ns = kBatchNs});
    }
    for (int64_t start_ns = begin_ns; start_ns < batch.end_ns; start_ns += kSecond) {
      const ThreadId thread = AddThread(AddProcess(compiler_.name, start_ns), compiler_.name);
      Fill(thread, compiler_, start_ns, kSecond / 2, 8, batch);
    }
    return batch;
  }

 private:
  ProcessId AddProcess(StringId name, int64_t start_ns) {
    return rows_.Add(Process{.pid = next_id_, .start_ns = start_ns, .name = name});
  }
  ThreadId AddThread(ProcessId process, StringId name) {
    return rows_.Add(Thread{process, next_id_++, name});
  }

  // Two fifths of its sites are waits for another of its threads.
  Program AddProgram(const std::string& name, int threads, int functions, int sites) {
    Program program{rows_.Add(name)};
    const ProcessId process = AddProcess(program.name, 1);
    for (int n = 0; n < threads; ++n) program.threads.push_back(AddThread(process, program.name));
    MadeUpCode code(rows_, name, functions, random_);
    for (int n = 0; n < sites; ++n) {
      Site site{.stack = code.AddStack()};
      if (threads > 0 && random_() % 5 < 2) {
        site.state = State::kBlocked;
        site.reason = Reason::kLock;
        site.waker = WakerKind::kThread;
        site.waker_thread = program.threads[random_() % threads];
        site.waker_stack = code.AnyStack();
      }
      program.sites.push_back(rows_.Add(site));
    }
    return program;
  }

  void Run(const Program& program, Batch& batch) {
    for (const ThreadId thread : program.threads) {
      Fill(thread, program, batch.begin_ns, kBatchNs, kSamplesOfBusyThread, batch);
    }
  }

  // A site's chance falls as one over its rank, and no two samples weigh the same.
  void Fill(ThreadId thread, const Program& program, int64_t time_ns, int64_t length_ns,
            int samples, Batch& batch) {
    Ledger& ledger = batch.ledgers.emplace_back(Ledger{thread});
    for (const int64_t end_ns = time_ns + length_ns; samples > 0; --samples) {
      const double rank = std::pow(program.sites.size(), random_() * 0x1p-32);
      const SiteId site = program.sites[static_cast<size_t>(rank) - 1];
      const int64_t even_ns = (end_ns - time_ns) / samples;
      const int64_t weight_ns = even_ns - (samples == 1 ? 0 : random_() % kMillisecond);
      batch.samples.push_back({time_ns, weight_ns, thread, site});
      TimeIn(ledger, tables()[site].state) += weight_ns;
      time_ns += weight_ns;
    }
  }

  std::mt19937 random_{1};
  TableBuilder rows_;
  int32_t next_id_ = 100;
  std::vector<Program> busy_;
  std::vector<std::pair<ThreadId, SiteId>> sleepers_;
  Program compiler_;
  Program backup_;
};

absl::Status WriteHistory(int64_t length_ns, const std::string& directory) {
  Machine machine;
  const Origin origin{.host = "made-up", .target = "all", .frequency_hz = 19, .continuous = true};
  const int64_t now_ns = UnixNs();
  int64_t number = 1000;
  for (int64_t begin_ns = now_ns - length_ns; begin_ns < now_ns; begin_ns += kSegmentNs) {
    const int64_t end_ns = std::min(begin_ns + kSegmentNs, now_ns);
    const std::string path =
        fmt::format("{}/{:012}_{}_{}.perfd", directory, number++, begin_ns, end_ns);
    PERFD_ASSIGN(const UniqueFd file, Open(path, O_WRONLY | O_CREAT | O_TRUNC));
    RecordingWriter writer([&](std::string_view bytes) { return WriteAll(file.get(), bytes); });
    for (int64_t time_ns = begin_ns; time_ns < end_ns; time_ns += kBatchNs) {
      DecodedBatch batch{machine.BatchAt(time_ns), machine.tables(), origin, time_ns == begin_ns};
      PERFD_TRY(writer.Add(batch));
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace perfd

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const absl::Status status = perfd::WriteHistory(std::atoll(argv[1]) * perfd::kMinute, argv[2]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
