// Runs the scheduler's hooks full-time, or in windows with looks between them, as its HookPace
// says.
#pragma once

#include "daemon/session/budget.h"
#include "daemon/session/drainer.h"
#include "daemon/session/hook_pace.h"

namespace perfd {

// For the session's own thread.
class HookGovernor {
 public:
  // Everything passed by reference must outlive this.
  HookGovernor(const CaptureOptions& options, int daemon_cpus, Probes& probes, Drainer& drainer);

  absl::Status Start();
  // Call it a few times a second. Moves the cost of windows and looks out of `daemon_ns`. A burst
  // of switches is left out, since fewer samples would not make it cheaper.
  absl::Status Tick(Spending& spent);

  // When Step next has something to do.
  int64_t due_ns() const;
  absl::Status Step();

  // A sweep must not be made while a window is open.
  bool in_window() const { return window_end_ns_ != 0; }
  absl::Status CloseWindow();

  // Detaches the hooks, and goes on later as if no time had passed.
  absl::Status Pause();
  absl::Status Resume(int64_t paused_ns);

  // The longest that a short wait's code can go unseen. 0 while the hooks work full-time.
  int64_t gap_ns() const { return part_time_ ? pace_.window_interval_ns() : 0; }
  bool may_miss_stalls() const { return part_time_ && pace_.may_miss_stalls(); }
  // Since the last call.
  int64_t TakePartTimeNs(int64_t now_ns);

 private:
  HookSet FullTimeHooks() const;
  absl::Status FollowPace();
  absl::Status TakeLook();
  absl::Status OpenWindow();
  absl::Status Attach(HookSet hooks);
  void Measure(int64_t on_ns);

  Probes& probes_;
  Drainer& drainer_;
  const int daemon_cpus_;
  const bool wants_stamps_;
  const HookSet window_hooks_;
  const HookSet idle_hooks_;  // between windows
  HookPace pace_;

  bool part_time_ = false;
  Meters meters_;
  int64_t measured_ns_ = 0;
  int64_t run_ns_ = 0;  // what one run of a hook costs
  int64_t looked_ns_ = 0;
  int64_t next_look_ns_ = 0;
  int64_t window_begin_ns_ = 0;
  int64_t window_end_ns_ = 0;
  int64_t next_window_ns_ = 0;

  int64_t attaching_ns_ = 0;  // CPU time, since the last window
  int64_t own_ns_ = 0;        // CPU time, since the last tick
  int64_t copying_ns_ = 0;    // of that
  int64_t part_time_ns_ = 0;  // until `counted_ns_`
  int64_t counted_ns_ = 0;
};

}  // namespace perfd
