// A change that whatif is asked about, and the time that it shortens.
#pragma once

#include <vector>

#include "cli/filter/pattern.h"
#include "cli/query/profile.h"

namespace perfd {

// Time under frames that match takes this much less. If no frame does, so does all the time of the
// processes whose command line matches.
struct Speedup {
  Pattern pattern;
  double saved = 0;  // from 0 to 1
};

class SpeedupReach {
 public:
  // The tables must outlive it.
  SpeedupReach(const Tables& tables, const Pattern& pattern);

  bool Takes(const Sample& sample) const {
    return stacks_[Index((*tables_)[sample.site].stack)] ||
           processes_[Index((*tables_)[sample.thread].process)];
  }
  // Whether it names a sync, and so also takes the calls that free the synced files' blocks.
  bool takes_deletions() const { return takes_deletions_; }

 private:
  void TakeDeletions();

  const Tables* tables_;
  std::vector<bool> stacks_;
  std::vector<bool> processes_;
  bool takes_deletions_ = false;
};

}  // namespace perfd
