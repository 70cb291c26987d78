// Helpers of one kind. Each request has one to itself, so a file that hangs its helper delays no
// other. Usually there is just one. Thread-safe.
#pragma once

#include <list>
#include <mutex>
#include <string>

#include "daemon/object/workers.h"
#include "object/client/helper_process.h"

namespace perfd {

class HelperPool {
 public:
  HelperPool(std::string program, uint32_t cpu_limit_s, SpawnFunction spawn)
      : program_(std::move(program)), cpu_limit_s_(cpu_limit_s), spawn_(std::move(spawn)) {}

  // Calls `ask`, which takes a helper and gives a StatusOr. A job that is still wanted asks again
  // when the helper runs out of time, so a file is read as soon as its mount comes back.
  template <class Ask>
  auto Use(Ask ask) {
    Member& member = Take();
    auto answer = [&] {
      const Workers::HelperUse use(member.helper);
      while (true) {
        auto attempt = ask(member.helper);
        if (!absl::IsDeadlineExceeded(attempt.status()) || !Workers::InWantedJob()) return attempt;
      }
    }();
    GiveBack(member);
    return answer;
  }

  // Ends the extra helpers that have been idle for a while, and has the others free memory.
  void Trim();
  // Of all helpers, living and dead.
  HelperProcess::Usage usage() const;

 private:
  struct Member {
    explicit Member(const HelperPool& pool)
        : helper(pool.program_, pool.cpu_limit_s_, pool.spawn_) {}

    HelperProcess helper;
    bool taken = false;
    int64_t used_ns = 0;
  };

  Member& Take();
  void GiveBack(Member& member);

  const std::string program_;
  const uint32_t cpu_limit_s_;
  const SpawnFunction spawn_;
  mutable std::mutex mutex_;
  std::list<Member> members_;
  HelperProcess::Usage ended_;
};

}  // namespace perfd
