#include "daemon/server/service.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "daemon/capture/preconditions.h"
#include "daemon/server/argument_rights.h"
#include "daemon/server/history_answers.h"
#include "daemon/server/request.h"

namespace perfd {
namespace {

constexpr size_t kMaxShippers = 16;
constexpr int64_t kStartCostNs = 500 * kMillisecond;  // of loading probes, roughly

int64_t OwnRssBytes() {
  const std::string statm = ReadFile("/proc/self/statm").value_or("");
  const std::vector<std::string_view> pages = Split(statm, ' ');
  return pages.size() < 2 ? 0 : std::stoll(std::string(pages[1])) * sysconf(_SC_PAGESIZE);
}

void DescribeKernel(const KernelFeatures& features, pb::KernelStatus& out) {
  out.set_release(features.release);
  out.set_btf(features.btf);
  out.set_resume_hook(features.resume_hook);
  out.set_uprobes(features.uprobes);
  for (const KernelNeed* need : features.missing) {
    pb::MissingFeature& missing = *out.add_missing();
    missing.set_option(std::string(need->option));
    missing.set_effect(std::string(need->without_it()));
  }
  out.set_refusal(std::string(Message(CheckPreconditions())));
}

void DescribeCache(const ObjectStore::Stats& stats, pb::CacheStatus& out) {
  out.set_files(stats.files);
  out.set_rules(stats.cached_rules);
  out.set_names(stats.cached_names);
  out.set_helper_cpu_ns(stats.helper_cpu_ns);
  out.set_helper_rss_bytes(stats.helper_rss_bytes);
  out.set_helper_failures(stats.helper_failures);
}

void DescribeHistory(const History& history, const RollUpStore& roll_ups, pb::HistoryStatus& out) {
  out.set_directory(history.directory());
  out.set_retain_ns(history.limits().retain_ns);
  out.set_max_disk_bytes(history.limits().max_disk_bytes);
  const std::vector<SegmentFile> files = history.List();
  for (const SegmentFile& file : files) {
    out.set_begin_ns(out.segments() == 0 ? file.begin_ns : std::min(out.begin_ns(), file.begin_ns));
    out.set_end_ns(file.end_ns);
    out.set_segments(out.segments() + 1);
    out.set_size_bytes(out.size_bytes() + file.size_bytes);
  }
  for (const auto& [key, entry] : roll_ups.List()) {
    out.set_roll_up_bytes(out.roll_up_bytes() + entry.file_bytes);
  }
  out.set_size_bytes(out.size_bytes() + out.roll_up_bytes());
  out.set_segments_without_roll_up(CountWithoutRollUp(files, roll_ups));
}

// One file can hold several workers. The earliest counts.
void DescribeStalls(std::vector<Stall> stalls, pb::DaemonStatus& status) {
  std::ranges::sort(stalls, {}, &Stall::since_ns);
  for (const Stall& stall : stalls) {
    if (std::ranges::count(status.stalls(), stall.name, &pb::Stall::what) != 0) continue;
    pb::Stall& out = *status.add_stalls();
    out.set_what(stall.name);
    out.set_since_ns(UnixNs() - MonotonicNs() + stall.since_ns);
  }
}

void DescribeProblem(const Problems::Latest& problem, pb::Problem& out) {
  out.set_kind(problem.kind);
  out.set_count(problem.count);
  out.set_time_ns(problem.time_ns);
  out.set_message(problem.message);
}

// True if it was `closing` that came first.
bool WaitForAny(const Event& finished, const Reply& reply, const Event& closing) {
  std::array<pollfd, 3> ready = {
      {{closing.fd(), POLLIN}, {finished.fd(), POLLIN}, {reply.fd(), POLLIN}}};
  TEMP_FAILURE_RETRY(poll(ready.data(), ready.size(), -1));
  return ready[0].revents != 0;
}

}  // namespace

absl::Status Service::Configure(const Settings& settings) {
  PERFD_TRY(continuous_.Configure(settings.state_dir, settings.history, settings.continuous));
  captures_.Configure(settings.max_captures, settings.labels, settings.host);
  return absl::OkStatus();
}

bool Service::Tend() {
  objects_.Trim();
  continuous_.Tend();
  return !continuous_.Stuck();
}

absl::Status Service::Admit(const pb::Request& request, const Caller& caller) {
  if (!caller.owner) return absl::OkStatus();
  if (request.has_shipper() || request.has_segment()) {
    return absl::PermissionDeniedError("shipping is only for root and the daemon's group; join it");
  }
  if (!SharesOurPids(caller.credentials.pid)) {
    return absl::PermissionDeniedError(
        "perfd-ctl is in another PID namespace than the daemon; run it outside the container");
  }
  PERFD_TRY(allowances_.Check(caller.owner->uid, MonotonicNs()));
  if (request.has_capture()) allowances_.Charge(caller.owner->uid, kStartCostNs, MonotonicNs());
  return absl::OkStatus();
}

absl::Status Service::Answer(const pb::Request& request, const Caller& caller, Reply& reply,
                             const Event& closing) {
  PERFD_TRY(Admit(request, caller));
  if (request.has_capture()) return Record(request, caller, reply, closing);
  if (request.has_shipper()) {
    NoteShipper(request.shipper());
    return absl::OkStatus();
  }
  absl::Status status = request.has_status() ? SendStatus(caller, reply)
                                             : AnswerFromHistory(request, caller.owner, continuous_,
                                                                 problems_, reply);
  // The connection has a thread of its own.
  if (caller.owner) {
    allowances_.Charge(caller.owner->uid, ClockNs(CLOCK_THREAD_CPUTIME_ID), MonotonicNs());
  }
  return status;
}

absl::Status Service::Record(const pb::Request& request, const Caller& caller, Reply& reply,
                             const Event& closing) {
  PERFD_ASSIGN(CaptureOptions options, ToCaptureOptions(request.capture()));
  if (!options.pids.empty() && request.pid_namespace() != PidNamespace()) {
    return absl::FailedPreconditionError(
        "perfd-ctl is in another PID namespace than the daemon, so its pids mean other processes "
        "there; run it beside the daemon, or use --standalone");
  }
  if (!request.capture().no_arguments()) options.arguments = ArgumentRightsOf(caller.credentials);
  PERFD_TRY(ConfineToOwner(caller, options));
  // The first batch can come before Start returns.
  std::once_flag announced;
  const auto announce = [&] {
    pb::Response response;
    response.mutable_started();
    reply.Send(response).IgnoreError();
  };
  const auto forward = [&](const EncodedBatch& batch) {
    std::call_once(announced, announce);
    return reply.SendStream(batch.bytes).ok() ? SinkAnswer::kContinue : SinkAnswer::kStop;
  };
  const Event finished;
  absl::Status outcome;
  const auto finish = [&](const absl::Status& status) {
    outcome = status;
    finished.Set();
  };
  PERFD_ASSIGN(auto session,
               captures_.Start(std::move(options), caller.credentials.uid, forward, finish));
  std::call_once(announced, announce);
  const bool cut_off = WaitForAny(finished, reply, closing);
  session.reset();  // stops it, and sends the last batch
  if (!cut_off) return outcome;
  return absl::UnavailableError("the daemon was stopped; the recording up to then is whole");
}

absl::Status Service::SendStatus(const Caller& caller, Reply& reply) {
  pb::Response response;
  pb::DaemonStatus& status = *response.mutable_status();
  status.set_version(std::string(Version()));
  status.set_pid(getpid());
  status.set_uptime_ns(MonotonicNs() - started_ns_);
  status.set_cpu_ns(ClockNs(CLOCK_PROCESS_CPUTIME_ID));
  status.set_rss_bytes(OwnRssBytes());
  captures_.Describe(caller.owner, status);
  DescribeKernel(ProbeKernelFeatures(), *status.mutable_kernel());
  if (const History* history = continuous_.history()) {
    DescribeHistory(*history, continuous_.roll_ups(), *status.mutable_history());
  }
  if (!caller.owner) DescribeOthersWork(status);
  return reply.Send(response);
}

// These name other users' files and processes.
void Service::DescribeOthersWork(pb::DaemonStatus& status) {
  DescribeCache(objects_.stats(), *status.mutable_cache());
  DescribeStalls(objects_.workers().stalls(), status);
  for (const auto& problem : problems_.List()) DescribeProblem(problem, *status.add_problems());
  const std::lock_guard lock(mutex_);
  for (const auto& [destination, shipper] : shippers_) *status.add_shippers() = shipper;
}

void Service::NoteShipper(pb::Shipper shipper) {
  shipper.set_reported_ns(UnixNs());
  const std::lock_guard lock(mutex_);
  shippers_[shipper.destination()] = shipper;
  if (shippers_.size() <= kMaxShippers) return;
  shippers_.erase(std::ranges::min_element(
      shippers_, {}, [](const auto& entry) { return entry.second.reported_ns(); }));
}

}  // namespace perfd
