// Copies one segment of a recording, a batch at a time, with new names in its stacks.
#pragma once

#include <string>
#include <vector>

#include "cli/symbolize/module_outcome.h"
#include "proto/stream.h"

namespace perfd {

// One frame may become several, so every row that leads to a frame gets a new id here. The
// importer, which would bring the old frames along, copies only the other rows.
class SegmentRenamer {
 public:
  // `from` grows with each batch. It and `outcomes` must outlive this.
  SegmentRenamer(const Tables& from, const Origin& origin, const ModuleOutcomes& outcomes)
      : from_(from), outcomes_(outcomes), import_(from_, to_), writer_(origin) {}

  // The bytes to append.
  absl::StatusOr<std::string> Rewrite(Batch batch);

 private:
  const ModuleOutcome* NewNamesOf(const Frame& frame) const;
  // The function at the frame's address, then those inlined into it.
  std::vector<FrameId> Renamed(Frame frame, const ModuleOutcome& outcome);
  void CopyNewStacks();
  void CopyNewRowsWithStacks();

  // The new id of a row.
  template <class Id>
  Id Copy(Id id) {
    return import_(id);
  }
  FrameId Copy(FrameId id);
  ThreadId Copy(ThreadId id) { return threads_[Index(id)]; }
  SiteId Copy(SiteId id) { return sites_[Index(id)]; }

  const Tables& from_;
  const ModuleOutcomes& outcomes_;
  TableBuilder to_;
  TableImporter import_;
  SegmentWriter writer_;
  // By old id.
  std::vector<std::vector<FrameId>> frames_{1};
  std::vector<StackId> stacks_{1};
  std::vector<TaskId> tasks_{1};
  std::vector<ThreadId> threads_{1};
  std::vector<SiteId> sites_{1};
};

}  // namespace perfd
