// usage: fleet_replay FIRST_HOST HOSTS START_SECONDS IDLE_RECORDING RECORDING... > STREAM
//
// An hour of history for each of many hosts, drawn from real recordings. A host runs one of 20
// services, which keeps two cores busy, and 50 idle programs. Each batch is a fresh random draw
// from that service's recording, with weights scaled to the rate of continuous capture.

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "cli/query/query.h"
#include "cli/source/files.h"

namespace perfd {
namespace {

constexpr int kServices = 20;
constexpr int kBusyCores = 2;
constexpr int kIdlePrograms = 50;
constexpr int kFrequencyHz = 19;
constexpr int64_t kBatchNs = 10 * kSecond;
constexpr int64_t kSegmentNs = 15 * kMinute;

class ReplayedHost {
 public:
  ReplayedHost(int number, const Profile& busy, const Profile& idle)
      : number_(number), busy_(busy), idle_(idle), random_(number) {}

  absl::Status WriteSegment(int64_t begin_ns) {
    const std::string host = fmt::format("host-{:04}.example.com", number_);
    TableBuilder builder;
    TableImporter import_busy(busy_.tables(), builder);
    TableImporter import_idle(idle_.tables(), builder);
    const auto thread_of = [&](const std::string& name, int32_t pid) {
      const Process process{.host = builder.Add(host),
                            .pid = pid,
                            .name = builder.Add(name),
                            .cgroup = builder.Add("/system.slice/" + name + ".service"),
                            .unit = builder.Add(name + ".service"),
                            .labels = {{builder.Add("region"), builder.Add("eu-west")},
                                       {builder.Add("version"),
                                        builder.Add(number_ / kServices % 2 == 0 ? "41" : "42")}}};
      return builder.Add(Thread{builder.Add(process), pid, process.name});
    };
    const ThreadId service = thread_of(fmt::format("service-{}", number_ % kServices), 100);
    const SiteId asleep = import_idle(std::ranges::max(idle_.samples, {}, &Sample::weight_ns).site);
    std::vector<ThreadId> sleepers(kIdlePrograms);
    for (int at = 0; at < kIdlePrograms; ++at)
      sleepers[at] = thread_of(fmt::format("idle-{}", at), 200 + at);

    SegmentWriter writer({.host = host, .frequency_hz = kFrequencyHz, .continuous = true});
    for (int64_t time_ns = begin_ns; time_ns < begin_ns + kSegmentNs; time_ns += kBatchNs) {
      Batch batch{time_ns, time_ns + kBatchNs, Draw(time_ns)};
      for (Sample& sample : batch.samples) {
        sample.thread = service;
        sample.site = import_busy(sample.site);
      }
      for (const ThreadId thread : sleepers)
        batch.samples.push_back({time_ns, kBatchNs, thread, asleep});
      batch.health.period_ns = kSecond / kFrequencyHz;
      PERFD_ASSIGN(const std::string bytes, writer.Write(builder.tables(), std::move(batch)));
      PERFD_TRY(WriteAll(STDOUT_FILENO, bytes));
    }
    return absl::OkStatus();
  }

 private:
  std::vector<Sample> Draw(int64_t begin_ns) {
    const double scale = static_cast<double>(busy_.origins[0].frequency_hz) / kFrequencyHz;
    std::vector<Sample> samples;
    for (int64_t running_ns = 0; running_ns < kBusyCores * kBatchNs;) {
      Sample& sample = samples.emplace_back(busy_.samples[random_() % busy_.samples.size()]);
      // No two batches share out their ledgers alike, so no two have equal weights.
      sample.weight_ns =
          std::min<int64_t>(sample.weight_ns * scale + random_() % kMillisecond, kBatchNs - 1);
      sample.time_ns = begin_ns + random_() % (kBatchNs - sample.weight_ns);
      if (busy_.tables()[sample.site].state == State::kRunning) running_ns += sample.weight_ns;
    }
    std::ranges::sort(samples, {}, &Sample::time_ns);
    return samples;
  }

  int number_;
  const Profile& busy_;
  const Profile& idle_;
  std::mt19937_64 random_;
};

absl::Status Replay(int first_host, int hosts, int64_t begin_ns,
                    const std::vector<std::string>& paths) {
  std::vector<Profile> profiles;
  for (const std::string& path : paths) {
    PERFD_ASSIGN(profiles.emplace_back(),
                 RunQuery(FileSource({path}), {{.native = true}, {.instants = Instants::kAll}}));
  }
  for (int number = first_host; number < first_host + hosts; ++number) {
    ReplayedHost host(number, profiles[1 + number % kServices % (profiles.size() - 1)],
                      profiles[0]);
    for (int64_t offset_ns = 0; offset_ns < kHour; offset_ns += kSegmentNs) {
      PERFD_TRY(host.WriteSegment(begin_ns + offset_ns));
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace perfd

int main(int argc, char** argv) {
  if (argc < 6) return 2;
  const absl::Status status =
      perfd::Replay(std::atoi(argv[1]), std::atoi(argv[2]), std::atoll(argv[3]) * perfd::kSecond,
                    {argv + 4, argv + argc});
  if (!status.ok()) fmt::print(stderr, "{}\n", perfd::Message(status));
  return status.ok() ? 0 : 1;
}
