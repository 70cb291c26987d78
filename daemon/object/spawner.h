// Starts helpers from a thread that has a descriptor table of its own. A child gets a copy of its
// parent's descriptors and closes them, and closing a FUSE file waits for its server. So one open
// file on a hung mount would otherwise keep any helper from starting. Thread-safe.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <string>
#include <thread>

#include "base/status.h"

namespace perfd {

class Spawner {
 public:
  // Make it before any target's file is opened.
  Spawner();
  ~Spawner();

  // As SpawnHelper, which is called directly where the kernel refuses a table of one's own.
  absl::StatusOr<pid_t> Spawn(const std::string& program, int socket);

 private:
  // Gives what `work` returns on the thread.
  template <class Work>
  auto OnThread(Work work);
  void Run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> tasks_;  // an empty one ends the thread
  std::thread thread_;
  bool has_own_table_;
};

}  // namespace perfd
