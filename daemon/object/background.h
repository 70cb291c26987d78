// How one capture has slow work done without waiting for it. Thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "daemon/object/object_store.h"
#include "daemon/object/workers.h"

namespace perfd {

// The result of a job, once it is done. Copies share it, and the job is wanted while any lasts.
template <class T>
class Pending {
 public:
  Pending() = default;
  // False if it stands for no job.
  explicit operator bool() const { return interest_ != nullptr; }

  Progress progress() const { return interest_->workers.ProgressOf(*interest_->job); }
  // Waits until it is done or has stalled. True if it is done.
  bool Await() const { return interest_->workers.Await(*interest_->job) == Progress::kDone; }
  // Only when it is done. The type's default if the job was refused.
  T& result() const { return *result_; }
  const std::string& subject_name() const { return interest_->job->subject.name; }

 private:
  friend class Background;
  struct Interest {
    Interest(const Workers& workers, std::shared_ptr<Job> job)
        : workers(workers), job(std::move(job)) {}
    ~Interest() { job->wanted = false; }

    const Workers& workers;
    std::shared_ptr<Job> job;
  };

  std::shared_ptr<Interest> interest_;
  std::shared_ptr<T> result_;
};

class Background {
 public:
  // `objects` must outlive this, and each Pending that it gives.
  explicit Background(ObjectStore& objects);

  // Has a worker call `work` with the store. It may still be running when its caller and the
  // daemon have ended, so it must own all else that it uses.
  template <class Work, class T = std::invoke_result_t<Work, ObjectStore&>>
  Pending<T> Run(Subject subject, Lane lane, Work work) {
    Pending<T> pending;
    pending.result_ = std::make_shared<T>();
    std::function<void()> job = [work = std::move(work), result = pending.result_,
                                 objects = objects_.Share()]() mutable {
      *result = work(*objects);
    };
    const std::shared_ptr<Job> submitted = Submit(std::move(subject), lane, std::move(job));
    pending.interest_ =
        std::make_shared<typename Pending<T>::Interest>(objects_.workers(), submitted);
    return pending;
  }

  // Runs it and waits. Nothing if it stalls.
  template <class Work, class T = std::invoke_result_t<Work, ObjectStore&>>
  std::optional<T> Await(Subject subject, Lane lane, Work work) {
    const Pending<T> pending = Run(std::move(subject), lane, std::move(work));
    if (!pending.Await()) return std::nullopt;
    return std::move(pending.result());
  }

  ObjectStore& objects() const { return objects_; }
  // An eventfd that is counted up whenever a job is done or stalls.
  int job_ended_fd() const { return requester_->job_ended.get(); }
  // Of the finished jobs, and of the helpers on their behalf.
  int64_t cpu_ns() const { return requester_->cpu_ns; }
  // How many jobs were refused since the last call, because too many were queued.
  int64_t TakeRefusals() { return refusals_.exchange(0); }

 private:
  std::shared_ptr<Job> Submit(Subject subject, Lane lane, std::function<void()> work);

  ObjectStore& objects_;
  const std::shared_ptr<Requester> requester_ = std::make_shared<Requester>();
  std::atomic<int64_t> refusals_ = 0;
};

// What keeps a record from being used yet: the gravest of the jobs that it needs.
struct Readiness {
  Progress progress = Progress::kDone;
  std::string awaited;  // the name of that job's subject

  // True if the job is done.
  template <class T>
  bool Check(const Pending<T>& job) {
    const Progress now = job.progress();
    if (now != Progress::kDone) Add({now, job.subject_name()});
    return now == Progress::kDone;
  }
  // Waiting is graver than a stall, since only a stall is final.
  void Add(Readiness other) {
    if (progress == Progress::kDone || (stalled() && other.waiting())) *this = std::move(other);
  }
  bool waiting() const { return progress == Progress::kWorking; }
  bool stalled() const { return progress == Progress::kStalled; }
};

}  // namespace perfd
