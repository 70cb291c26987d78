// Threads' totals as pprof profiles, for Grafana Pyroscope's push API and within its default
// limits.

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include <absl/hash/hash.h>

#include "cli/formats/writers.h"
#include "cli/query/service.h"
#include "cli/query/stack_edits.h"
#include "cli/ship/destination.h"
#include "cli/ship/pyroscope_pusher.h"
#include "cli/source/gzip.h"

namespace perfd {
namespace {

constexpr size_t kMaxPushSamples = 16'000;
constexpr size_t kMaxSeriesLabels = 20;  // of 30: samples bring two, and the server adds some
constexpr size_t kMaxLabelBytes = 1024;

struct ProfileType {
  const char* name;
  const char* sample_type;
  bool running_only;
};
constexpr ProfileType kProfileTypes[] = {{"process_cpu", "cpu", true}, {"wall", "wall", false}};

std::string SafeLabelName(std::string name) {
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0) c = '_';
  }
  const bool reserved = name.empty() || std::isdigit(name[0]) != 0 || name.starts_with("__") ||
                        name == "state" || name == "reason";
  return ((reserved ? "label_" : "") + name).substr(0, kMaxLabelBytes);
}

class PyroscopeDestination : public Destination {
 public:
  PyroscopeDestination(HttpClient http, std::string tenant, Warner warn)
      : pusher_(std::move(http), std::move(tenant)), warn_(std::move(warn)) {}

  std::string Name() const override { return pusher_.Name(); }

  // The API has no request but the push itself.
  absl::Status Check() override { return absl::OkStatus(); }

  absl::Status Send(const MinuteTotals& minutes, Sender& sender) override {
    std::map<SeriesLabels, std::map<SiteId, int64_t>> services;
    std::map<ProcessId, std::map<SiteId, int64_t>*> service_of;
    for (const MinuteTotal& total : minutes.threads().Unsent()) {
      auto*& sites = service_of[total.key.process];
      if (sites == nullptr) sites = &services[LabelsOf(minutes, total.key.process)];
      (*sites)[total.key.site] += total.unsent_amount;
      period_ns_ = total.period_ns;
    }
    pusher_.Begin(minutes.unsent_begin_ns());
    for (const auto& [labels, sites] : services) {
      for (const ProfileType& type : kProfileTypes) {
        Series series{minutes, type, labels, sender};
        series.labels["__name__"] = type.name;
        std::vector<Sample> samples;
        for (const auto& [site, ns] : sites) {
          if (type.running_only && minutes.tables()[site].state != State::kRunning) continue;
          samples.push_back({.weight_ns = ns, .site = site});
        }
        PERFD_TRY(Push(series, samples));
      }
    }
    PERFD_TRY(pusher_.Flush(sender));
    if (pusher_.too_old()) {
      sender.expired_ns += minutes.end_ns() - minutes.unsent_begin_ns();
      WarnOnce("Pyroscope takes nothing older than an hour, so older samples are skipped");
    }
    return absl::OkStatus();
  }

 private:
  struct Series {
    const MinuteTotals& minutes;
    const ProfileType& type;
    SeriesLabels labels;
    Sender& sender;
    int64_t parts = 0;
  };

  void WarnOnce(const std::string& message) {
    if (warned_.insert(message).second) warn_(message);
  }

  SeriesLabels LabelsOf(const MinuteTotals& minutes, ProcessId id) {
    const Tables& tables = minutes.tables();
    SeriesLabels labels;
    const auto add = [&](const std::string& name, std::string_view value) {
      if (!value.empty()) labels.try_emplace(name, ValidUtf8(value.substr(0, kMaxLabelBytes)));
    };
    add("service_name", ServiceOf(tables, tables[id]));
    add("host", tables[tables[id].host]);
    for (const auto& [key, value] : tables[id].labels) {
      if (tables[key] == kServiceLabel) continue;
      if (labels.size() + 1 < kMaxSeriesLabels) {
        add(SafeLabelName(tables[key]), tables[value]);
      } else {
        WarnOnce("there are more labels than Pyroscope takes, so the last are left out");
      }
    }
    return labels;
  }

  absl::StatusOr<std::string> Encode(const Series& series, std::span<const Sample> samples) const {
    Profile profile;
    const StackMatcher none("", {});
    std::optional<WaitClassifier> waits(series.minutes.tables());
    const auto import = EditingImporters({.mark_gaps = true}, {}, none, waits)(
        series.minutes.tables(), profile.builder);
    for (const Sample& sample : samples) {
      profile.samples.push_back({.weight_ns = sample.weight_ns, .site = (*import)(sample.site)});
    }
    // The server takes two profiles of one series and instant for copies of each other.
    profile.begin_ns = series.minutes.unsent_begin_ns() + series.parts * kMillisecond;
    profile.end_ns = std::max(profile.begin_ns, series.minutes.end_ns());
    profile.quality.longest_period_ns = period_ns_;
    return EncodePprof(profile, {.sample_type = series.type.sample_type,
                                 .count_samples = false,
                                 .thread_labels = false,
                                 .state_labels = !series.type.running_only});
  }

  // The server splits a profile by the labels of its samples.
  static std::vector<size_t> SeriesHashes(const Series& series, std::span<const Sample> samples) {
    using Key = std::tuple<size_t, State, Reason>;
    const size_t labels = absl::Hash<SeriesLabels>()(series.labels);
    std::set<size_t> hashes;
    for (const Sample& sample : samples) {
      const Site& site = series.minutes.tables()[sample.site];
      hashes.insert(absl::Hash<Key>()(Key(labels, site.state, site.reason)));
    }
    return std::vector<size_t>(hashes.begin(), hashes.end());
  }

  // In as many parts as the limits need.
  absl::Status Push(Series& series, std::span<const Sample> samples) {
    if (samples.empty() || pusher_.too_old()) return absl::OkStatus();
    if (samples.size() <= kMaxPushSamples) {
      PERFD_ASSIGN(std::string pprof, Encode(series, samples));
      const absl::StatusOr<std::string> unpacked = Gunzip(pprof, kMaxPushBytes);
      if (unpacked.ok() || samples.size() == 1) {
        ++series.parts;
        const size_t unpacked_bytes = unpacked.ok() ? unpacked->size() : SIZE_MAX;
        return pusher_.Add(
            {series.labels, std::move(pprof), unpacked_bytes, SeriesHashes(series, samples)},
            series.sender);
      }
    }
    PERFD_TRY(Push(series, samples.first(samples.size() / 2)));
    return Push(series, samples.subspan(samples.size() / 2));
  }

  PyroscopePusher pusher_;
  Warner warn_;
  std::set<std::string> warned_;
  int64_t period_ns_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Destination>> MakePyroscopeDestination(const std::string& url,
                                                                      const HttpOptions& options,
                                                                      const std::string& tenant,
                                                                      Warner warn) {
  if (std::ranges::any_of(tenant, [](unsigned char c) { return std::isgraph(c) == 0; })) {
    return absl::InvalidArgumentError("--tenant takes a name of printable ASCII, without spaces");
  }
  PERFD_ASSIGN(HttpClient http, HttpClient::Create(url, options));
  return std::make_unique<PyroscopeDestination>(std::move(http), tenant, std::move(warn));
}

}  // namespace perfd
