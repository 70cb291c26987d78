// Threads' totals as pprof profiles, for Grafana Pyroscope's push API and within its default
// limits.

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "cli/formats/writers.h"
#include "cli/query/stack_edits.h"
#include "cli/ship/destination.h"
#include "cli/source/gzip.h"

namespace perfd {
namespace {

constexpr size_t kMaxPushSamples = 16'000;
constexpr size_t kMaxPushBytes = 1'500'000;  // unpacked; the burst is 2 MB
constexpr size_t kMaxSeriesLabels = 20;      // of 30: samples bring two, and the server adds some
constexpr size_t kMaxLabelBytes = 1024;
constexpr int64_t kOldestPushNs = 59 * kMinute;
constexpr int64_t kPushTimeoutNs = kMinute;

using SeriesLabels = std::map<std::string, std::string>;

struct ProfileType {
  const char* name;
  const char* sample_type;
  bool running_only;
};
constexpr ProfileType kProfileTypes[] = {{"process_cpu", "cpu", true}, {"wall", "wall", false}};

// A protobuf field that holds bytes or a message.
std::string LengthDelimited(uint32_t number, const std::string& bytes) {
  std::string field;
  {
    google::protobuf::io::StringOutputStream stream(&field);
    google::protobuf::io::CodedOutputStream out(&stream);
    out.WriteTag(number << 3 | 2);
    out.WriteVarint64(bytes.size());
    out.WriteString(bytes);
  }
  return field;
}

// push.v1.PushRequest, with one series of one profile.
std::string PushRequest(const SeriesLabels& labels, const std::string& pprof) {
  std::string series;
  for (const auto& [name, value] : labels) {
    series += LengthDelimited(1, LengthDelimited(1, name) + LengthDelimited(2, value));
  }
  return LengthDelimited(1, series + LengthDelimited(2, LengthDelimited(1, pprof)));
}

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
      : http_(std::move(http)), tenant_(std::move(tenant)), warn_(std::move(warn)) {}

  std::string Name() const override {
    return tenant_.empty() ? http_.url() : fmt::format("{} ({})", http_.url(), tenant_);
  }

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
    too_old_ = false;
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
    if (too_old_) {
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
    add("service_name", ServiceOf(tables, id));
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

  // In as many parts as the limits need.
  absl::Status Push(Series& series, std::span<const Sample> samples) {
    if (samples.empty() || too_old_) return absl::OkStatus();
    if (samples.size() <= kMaxPushSamples) {
      PERFD_ASSIGN(const std::string pprof, Encode(series, samples));
      const bool fits = Gunzip(pprof, kMaxPushBytes).ok();
      if (fits || samples.size() == 1)
        return Deliver(series, PushRequest(series.labels, pprof), fits);
    }
    PERFD_TRY(Push(series, samples.first(samples.size() / 2)));
    return Push(series, samples.subspan(samples.size() / 2));
  }

  absl::Status Deliver(Series& series, const std::string& body, bool fits) {
    ++series.parts;
    HttpRequest request{
        "/push.v1.PusherService/Push", {"Content-Type: application/proto"}, body, kPushTimeoutNs};
    if (!tenant_.empty()) request.headers.push_back("X-Scope-OrgID: " + tenant_);
    const auto send = [&]() -> absl::Status {
      too_old_ = UnixNs() - series.minutes.unsent_begin_ns() > kOldestPushNs;
      if (too_old_) return absl::OkStatus();
      if (!fits) return absl::DataLossError("one stack is larger than Pyroscope takes");
      PERFD_ASSIGN(const HttpResponse response, http_.Post(request));
      return CheckAnswer(response);
    };
    return series.sender.Send("push.pb", body, send).status();
  }

  // Another kind of server must not pass for one that takes, or refuses, every batch. A web
  // interface may answer any path with a page, and Pyroscope words its refusals in JSON.
  absl::Status CheckAnswer(const HttpResponse& response) {
    const std::string& text = response.body;
    const bool foreign = response.ok() ? text.starts_with('<')
                                       : response.status == 400 && !has_accepted_ &&
                                             !text.empty() && !text.starts_with('{');
    if (foreign) {
      return absl::FailedPreconditionError(fmt::format(
          "{} does not answer as Pyroscope does ({}); give the URL of its API, often port 4040",
          http_.url(), FirstLine(text)));
    }
    if (!response.ok()) return http_.Failure(response, "Pyroscope");
    has_accepted_ = true;
    return absl::OkStatus();
  }

  HttpClient http_;
  std::string tenant_;
  Warner warn_;
  std::set<std::string> warned_;
  int64_t period_ns_ = 0;
  bool has_accepted_ = false;
  bool too_old_ = false;  // the totals being sent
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
