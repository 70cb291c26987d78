// A profile, and the sums that most analyses and views start from. It never changes, so threads may
// share one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/analysis/aggregate.h"

namespace perfd {

class Breakdown {
 public:
  // Every sample must have a stack (StackEdits::mark_gaps). `own_paths` are for FindOwnCode.
  Breakdown(std::shared_ptr<const Profile> profile, const std::vector<std::string>& own_paths,
            bool folds_idle);

  const Profile& profile() const { return *profile_; }
  const std::shared_ptr<const Profile>& shared_profile() const { return profile_; }
  const Tables& tables() const { return profile_->tables(); }

  // The sums leave out the threads that are folded away.
  bool IsFolded(ThreadId thread) const { return folded_[Index(thread)]; }
  const std::vector<Weight>& sites() const { return sites_; }
  std::vector<Weight> Stacks() const { return WeighStacks(tables(), sites_); }
  const Weight& whole() const { return whole_; }
  TotalNs folded_ns() const { return folded_ns_; }

  const FrameKeys& functions() const { return functions_; }
  const FrameKeys& lines() const { return lines_; }
  const std::vector<bool>& own_frames() const { return own_; }
  bool IsOwn(FrameId frame) const { return own_[Index(frame)]; }
  bool HasOwnCode() const;
  StackId PlaceOf(StackId stack) const { return places_[Index(stack)]; }  // see FindPlaces

 private:
  void FoldIdleThreads();

  std::shared_ptr<const Profile> profile_;
  std::vector<bool> folded_;  // by thread row
  std::vector<Weight> sites_;
  Weight whole_;
  TotalNs folded_ns_ = 0;
  std::vector<bool> own_;
  FrameKeys functions_;
  FrameKeys lines_;
  std::vector<StackId> places_;
};

}  // namespace perfd
