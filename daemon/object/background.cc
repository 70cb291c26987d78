#include "daemon/object/background.h"

#include <sys/eventfd.h>

namespace perfd {

Background::Background(ObjectStore& objects) : objects_(objects) {
  requester_->job_ended.reset(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
}

std::shared_ptr<Job> Background::Submit(Subject subject, Lane lane, std::function<void()> work) {
  auto job = std::make_shared<Job>();
  job->subject = std::move(subject);
  job->lane = lane;
  job->requester = requester_;
  job->work = std::move(work);
  if (!objects_.workers().Submit(job)) {
    ++refusals_;
    job->done = true;
  }
  return job;
}

}  // namespace perfd
