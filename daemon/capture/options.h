#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace perfd {

// Whose command lines a capture keeps.
struct ArgumentRights {
  bool everyones = false;
  std::optional<uint32_t> uid;  // or only this user's

  bool any() const { return everyones || uid; }
  bool Cover(uint32_t owner) const { return everyones || uid == owner; }
  bool operator==(const ArgumentRights&) const = default;
};

// A user without privileges, as ptrace knows them.
struct Owner {
  uint32_t uid = 0;
  uint32_t gid = 0;

  std::string AsLabel() const { return std::to_string(uid) + ":" + std::to_string(gid); }
  bool operator==(const Owner&) const = default;
};
inline constexpr char kOwnerLabel[] = "uid_gid";

struct CaptureOptions {
  // The scope: exactly one of these three.
  std::vector<int32_t> pids;  // in the daemon's PID namespace, with their descendants
  std::string cgroup;         // a cgroup v2 path, with or without its mount point; and those below
  bool all = false;
  std::optional<Owner> owner;  // narrows it to the processes that this user could trace

  // The pids are stopped just short of exec: capture them from that exec on, and end the capture
  // when they exit, whatever their children do.
  bool from_exec = false;
  int32_t fork_depth = -1;  // generations of children to follow; negative for all

  int32_t frequency_hz = 997;
  double max_overhead_percent = 3;  // of the busiest CPU; 100 fixes the rate
  bool isolated_cpus = false;       // interrupt those too
  bool wakers = true;
  bool tasks = true;                // goroutines and asyncio's
  bool memory = true;               // who holds it
  std::vector<std::string> events;  // names of proto/event_kinds.h
  ArgumentRights arguments;
  int64_t max_stack_bytes = 256 << 10;
  int64_t duration_ns = 0;  // 0 for no limit
  int64_t batch_interval_ns = kSecond;

  // Operations, and counts of calls.
  std::vector<std::string> span_functions;
  std::vector<std::string> counted_functions;
  bool marks = false;          // those of <perfd/span.h>
  bool only_in_spans = false;  // other samples have no stack
  bool runs = false;           // with from_exec: each pid's life is one, named as the target
  // With from_exec: the code that the pids will run, so that it is probed before they do.
  std::vector<std::string> expected_files;
  // Of programs and libraries that they are likely to run, so that walkers are loaded in time.
  std::vector<std::string> expected_names;

  bool continuous = false;  // history: favours low cost, and outlives an empty scope
  std::string target;       // for people: Origin::target
  std::map<std::string, std::string> labels;
  bool labels_owners = false;  // each process that has an Owner gets kOwnerLabel
  std::string host;            // in place of this machine's name

  bool fixed_rate() const { return max_overhead_percent >= 100; }
  bool logs_wakeups() const { return wakers && !continuous; }
  int64_t pages_per_sample() const { return continuous ? 512 : 128; }
  bool probes_functions() const { return !span_functions.empty() || !counted_functions.empty(); }
  bool operator==(const CaptureOptions&) const = default;
};

}  // namespace perfd
