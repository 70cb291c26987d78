#include "cli/ship/pyroscope_pusher.h"

#include <algorithm>

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "base/units.h"

namespace perfd {
namespace {

// The server works on a request's profiles all at once.
constexpr size_t kMaxPushProfiles = 250;
// The default rate of a tenant. Past it, the server takes part of a request and asks for a retry.
constexpr int64_t kPushBytesPerSecond = 4'000'000;
constexpr int64_t kOldestPushNs = 59 * kMinute;
constexpr int64_t kPushTimeoutNs = kMinute;
// Forgetting only costs more requests.
constexpr size_t kMostSeriesRemembered = 200'000;
// Its status is 429, as for the rate, but no retry can help.
constexpr std::string_view kSeriesLimitText = "Maximum active series limit exceeded";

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

// push.v1.PushRequest is these, end to end.
std::string SeriesField(const PushedProfile& profile) {
  std::string series;
  for (const auto& [name, value] : profile.labels) {
    series += LengthDelimited(1, LengthDelimited(1, name) + LengthDelimited(2, value));
  }
  return LengthDelimited(1, series + LengthDelimited(2, LengthDelimited(1, profile.pprof)));
}

// As the server counts it against the rate.
size_t UnpackedBytes(const PushedProfile& profile) {
  size_t bytes = profile.unpacked_bytes;
  for (const auto& [name, value] : profile.labels) bytes += name.size() + value.size();
  return bytes;
}

}  // namespace

std::string PyroscopePusher::Name() const {
  return tenant_.empty() ? http_.url() : fmt::format("{} ({})", http_.url(), tenant_);
}

void PyroscopePusher::Begin(int64_t begin_ns) {
  begin_ns_ = begin_ns;
  too_old_ = false;
}

absl::Status PyroscopePusher::Add(const PushedProfile& profile, Sender& sender) {
  if (profile.unpacked_bytes > kMaxPushBytes) {
    const auto refuse = [] {
      return absl::DataLossError("one stack is larger than Pyroscope takes");
    };
    return sender.Send("push.pb", SeriesField(profile), refuse).status();
  }
  const bool is_accepted = std::ranges::all_of(
      profile.series, [&](size_t series) { return accepted_series_.contains(series); });
  Request& request = is_accepted ? of_accepted_ : of_others_;
  const size_t bytes = UnpackedBytes(profile);
  if (request.profiles == kMaxPushProfiles || request.unpacked_bytes + bytes > kMaxPushBytes ||
      (!is_accepted && has_refused_)) {
    PERFD_TRY(Deliver(request, sender));
  }
  request.body += SeriesField(profile);
  ++request.profiles;
  request.unpacked_bytes += bytes;
  request.series.insert(request.series.end(), profile.series.begin(), profile.series.end());
  return absl::OkStatus();
}

absl::Status PyroscopePusher::Flush(Sender& sender) {
  PERFD_TRY(Deliver(of_accepted_, sender));
  return Deliver(of_others_, sender);
}

absl::Status PyroscopePusher::Deliver(Request& pending, Sender& sender) {
  const Request request = std::exchange(pending, Request());
  if (request.profiles == 0) return absl::OkStatus();
  PERFD_ASSIGN(const bool taken,
               sender.Send("push.pb", request.body, [&] { return Post(request); }));
  if (!taken) {
    has_refused_ = true;
    for (const size_t series : request.series) accepted_series_.erase(series);
  } else if (!too_old_) {
    if (accepted_series_.size() > kMostSeriesRemembered) accepted_series_.clear();
    accepted_series_.insert(request.series.begin(), request.series.end());
  }
  return absl::OkStatus();
}

absl::Status PyroscopePusher::Post(const Request& request) {
  too_old_ = UnixNs() - begin_ns_ > kOldestPushNs;
  if (too_old_) return absl::OkStatus();
  Sleep(std::max<int64_t>(0, next_post_ns_ - MonotonicNs()));
  next_post_ns_ =
      MonotonicNs() + static_cast<int64_t>(request.unpacked_bytes) * kSecond / kPushBytesPerSecond;
  HttpRequest post{"/push.v1.PusherService/Push",
                   {"Content-Type: application/proto"},
                   request.body,
                   kPushTimeoutNs};
  if (!tenant_.empty()) post.headers.push_back("X-Scope-OrgID: " + tenant_);
  PERFD_ASSIGN(const HttpResponse response, http_.Post(post));
  return CheckAnswer(response);
}

// Another kind of server must not pass for one that takes, or refuses, every batch. A web
// interface may answer any path with a page, and Pyroscope words its refusals in JSON.
absl::Status PyroscopePusher::CheckAnswer(const HttpResponse& response) {
  const std::string& text = response.body;
  const bool foreign = response.ok() ? text.starts_with('<')
                                     : response.status == 400 && !has_accepted_ && !text.empty() &&
                                           !text.starts_with('{');
  if (foreign) {
    return absl::FailedPreconditionError(fmt::format(
        "{} does not answer as Pyroscope does ({}); give the URL of its API, often port 4040",
        http_.url(), FirstLine(text)));
  }
  if (response.ok()) {
    has_accepted_ = true;
    return absl::OkStatus();
  }
  if (text.find(kSeriesLimitText) == std::string::npos) return http_.Failure(response, "Pyroscope");
  return absl::DataLossError(
      http_.url() +
      " has all the series that it takes, so new ones are skipped; raise its "
      "max_global_series_per_tenant");
}

}  // namespace perfd
