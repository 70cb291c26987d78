// Threads for whatever can wait without limit: opening a file, reading a process's entry in /proc,
// asking a helper. A hung mount holds only the threads that touched it. Thread-safe.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/owner.h"
#include "object/client/helper_process.h"

namespace perfd {

enum class Progress { kDone, kWorking, kStalled };

// Jobs of different lanes never wait for each other. Naming a large file takes seconds.
enum class Lane { kOpening, kRules, kNames, kSwapping, kMemory, kTasks, kIndexing };

// The file or process that a job depends on.
struct Subject {
  std::string key;   // tells it from every other
  std::string name;  // for people, and untrusted
};

struct Stall {
  std::string name;
  int64_t since_ns = 0;  // monotonic
};

// Whoever submits jobs, such as a capture. Its jobs of one lane take turns.
struct Requester {
  UniqueFd job_ended;               // an eventfd, counted up as each is done or stalls; or none
  std::atomic<int64_t> cpu_ns = 0;  // of its finished jobs, with their helpers'
};

struct Job {
  Subject subject;
  Lane lane{};
  std::shared_ptr<Requester> requester;
  std::function<void()> work;
  std::atomic<bool> wanted = true;  // if not, it is dropped unless it has begun
  std::atomic<bool> done = false;
};

// A job has stalled when neither its thread nor its helper has run for a second, and stays so until
// it ends. Other jobs about its subject count as stalled too, and do not begin.
class Workers {
 public:
  Workers();
  ~Workers() { Stop(); }

  // False if too many are queued.
  bool Submit(std::shared_ptr<Job> job);
  Progress ProgressOf(const Job& job) const;
  // Until it is done or has stalled.
  Progress Await(const Job& job) const;

  bool IsStalled(const std::string& key) const;
  std::vector<Stall> stalls() const;

  // Drops the queued jobs, and waits for all but the stalled.
  void Stop();

  // While this lasts, the helper's work is that of the calling thread's job, if it has one.
  class HelperUse {
   public:
    explicit HelperUse(const HelperProcess& helper);
    HelperUse(const HelperUse&) = delete;
    HelperUse& operator=(const HelperUse&) = delete;
    ~HelperUse();

   private:
    const HelperProcess& helper_;
    int64_t cpu_before_ns_;
    const HelperProcess* outer_ = nullptr;  // that the job was using
  };
  // Whether the calling thread is doing a job whose result someone still wants.
  static bool InWantedJob();

 private:
  struct State;
  struct Worker;
  static Worker*& ThisWorker();

  std::shared_ptr<State> state_;  // shared with the threads, since a stalled one cannot be joined
  std::thread watchdog_;
};

}  // namespace perfd
