// What every view is given: a filtered profile, and the sums that most of them start from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/filter/pattern.h"
#include "cli/profile/aggregate.h"
#include "cli/text/json.h"
#include "cli/text/source_files.h"
#include "cli/views/terminal.h"

namespace perfd {

struct Category {
  std::string name;
  Pattern pattern;
};

struct ReportOptions {
  bool json = false;
  bool keep_idle = false;    // text folds idle threads away unless this is set
  bool keep_kernel = false;  // waits end at their system call unless this is set
  bool by_total = false;     // ranks functions and modules by total time, and not by self
  int64_t rows = 0;          // of text; 0 for the view's own choice
  std::string argument;      // NAME, of "--view callers NAME"
  std::vector<Category> categories;
  CodeOptions code;
  Terminal terminal;
};

class Report {
 public:
  Report(Profile profile, ReportOptions options);

  const Profile& profile() const { return profile_; }  // every sample has a stack
  const Tables& tables() const { return profile_.tables(); }
  const ReportOptions& options() const { return options_; }
  const Terminal& terminal() const { return options_.terminal; }
  size_t RowLimit(size_t usual) const { return options_.rows == 0 ? usual : options_.rows; }

  // Views leave out the samples of threads that are folded away.
  bool IsFolded(ThreadId thread) const { return folded_[Index(thread)]; }
  const std::vector<Weight>& sites() const { return sites_; }
  std::vector<Weight> Stacks() const { return WeighStacks(tables(), sites_); }
  const Weight& whole() const { return whole_; }
  int64_t folded_ns() const { return folded_ns_; }

  // The members below work on first use, and so are not thread-safe.
  const FrameKeys& functions() const;
  const FrameKeys& lines() const;
  bool IsOwn(FrameId frame) const { return own_[Index(frame)]; }
  bool HasOwnCode() const;
  StackId PlaceOf(StackId stack) const;  // see FindPlaces
  SourceFiles& sources() const { return sources_; }
  std::string_view SourceLine(FrameId frame) const;

 private:
  void FoldIdleThreads();

  Profile profile_;
  ReportOptions options_;
  std::vector<bool> folded_;  // by thread row
  std::vector<Weight> sites_;
  Weight whole_;
  int64_t folded_ns_ = 0;
  std::vector<bool> own_;
  mutable std::optional<FrameKeys> functions_;
  mutable std::optional<FrameKeys> lines_;
  mutable std::vector<StackId> places_;
  mutable SourceFiles sources_;
};

}  // namespace perfd
