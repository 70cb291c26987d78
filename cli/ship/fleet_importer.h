// Copies a segment's processes and sites, keeping only what the fleet keeps. Rows that differ only
// in the rest, such as pids or offsets within a line, become one.
#pragma once

#include <string>
#include <vector>

#include "proto/tables.h"

namespace perfd {

// Deeper stacks keep their innermost frames. With a [cut] root, they are at Pyroscope's limit.
inline constexpr size_t kMaxShippedFrames = 999;

class FleetImporter {
 public:
  // `from` may grow, and must last through the final import. `host` is for processes without one.
  FleetImporter(const Tables& from, std::string host)
      : from_(from), host_(std::move(host)), importer_(from, builder_) {}
  FleetImporter(const FleetImporter&) = delete;
  FleetImporter& operator=(const FleetImporter&) = delete;

  const Tables& tables() const { return builder_.tables(); }

  // The thread's host, program, cgroup and labels, with its task's labels if it is one. It always
  // has kServiceLabel. Command lines can hold secrets, and are left out.
  ProcessId ProcessOf(ThreadId thread);
  // Its stack, cut, state, reason and what it waits for.
  SiteId Import(SiteId id);
  // A site that has only these two.
  SiteId Import(StackId stack, Cut cut);
  EventTypeId Import(EventTypeId id) { return importer_(id); }

 private:
  struct KnownStack {
    StackId id{};
    uint32_t depth = 0;
  };

  KnownStack ImportStack(StackId id);
  FrameId ImportFrame(Frame frame);
  StackId InnermostFrames(StackId imported);

  const Tables& from_;
  std::string host_;
  TableBuilder builder_;
  TableImporter importer_;
  // By row of `from_`.
  std::vector<ProcessId> processes_of_threads_;
  std::vector<SiteId> sites_;
  std::vector<KnownStack> stacks_;
};

}  // namespace perfd
