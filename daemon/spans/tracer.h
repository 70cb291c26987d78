// Puts uprobes into the processes of a capture, and into no others, as they map their code. It has
// a thread of its own, since reading symbols and attaching would hold up the draining.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "daemon/capture/probes.h"
#include "daemon/process/address_space.h"
#include "daemon/spans/counted_calls.h"
#include "daemon/spans/planner.h"

namespace perfd {

// Thread-safe. Destroying it removes the uprobes.
class Tracer {
 public:
  // `probes` and `background` must outlive this.
  Tracer(const CaptureOptions& options, Probes& probes, Background& background);
  ~Tracer();

  // These return at once. The first is for a file that a held command is about to run.
  void Expect(int32_t pid, const std::string& path);
  void Examine(int32_t pid, const AddressSpace& space);

  // Waits until all that those have been told of has its probes. What comes later is probed late.
  void Settle();
  // As of the latest file that was examined.
  absl::Status CheckAllFound();

  std::vector<CountedCalls> TakeCounts();
  std::vector<std::string> TakeNotices(bool last);

 private:
  struct Request {
    int32_t pid = 0;
    Mapping mapping;  // has only a path if the file is expected
  };
  struct Traced {
    UniqueFd pidfd;
    std::set<std::string> files;
    std::vector<Uprobes> links;
  };

  void Run();
  void Probe(const Request& request, bool late);
  absl::Status Attach(int32_t pid, Traced& traced, int file_fd, const ProbePlan& plan);
  void ReleaseExited();
  void Notice(std::string text);

  Probes& probes_;
  Background& background_;

  // Only the thread uses these.
  ProbePlanner planner_;
  std::map<int32_t, Traced> traced_;
  std::vector<Uprobes> retired_;
  size_t links_ = 0;
  std::set<std::pair<int32_t, std::string>> probed_in_time_;

  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::deque<Request> requests_;  // the first may be under way
  size_t requests_done_ = 0;
  bool settled_ = false;
  bool stopping_ = false;
  absl::Status all_found_;
  std::vector<std::string> counted_functions_;
  std::vector<uint64_t> counts_taken_;
  std::set<std::string> noticed_;
  std::vector<std::string> notices_;

  std::thread thread_;
};

}  // namespace perfd
