// What every view is given: a breakdown of a profile, and how to show it.
#pragma once

#include <string>
#include <vector>

#include "cli/analysis/lead.h"
#include "cli/filter/pattern.h"
#include "cli/query/query.h"
#include "cli/text/json.h"
#include "cli/text/source_files.h"
#include "cli/views/terminal.h"

namespace perfd {

inline constexpr size_t kPathRows = 20;  // unless -n says otherwise

struct Category {
  std::string name;
  Pattern pattern;
};

struct ReportOptions {
  bool json = false;
  bool keep_idle = false;    // text folds idle threads away unless this is set
  bool keep_kernel = false;  // waits end at their system call unless this is set
  bool by_total = false;     // ranks functions and modules by total time, and not by self
  bool at_end = false;       // memory is ranked as at the end, and not at its peak
  int64_t rows = 0;          // of text; 0 for the view's own choice
  std::string argument;      // NAME, of "--view callers NAME"
  std::vector<Category> categories;
  CodeOptions code;
  Terminal terminal;
};

// What a query must do for a Report.
Needs ReportNeeds(const ReportOptions& options, Instants instants);

// It reads source files as views ask for them, so each thread needs a Report of its own.
class Report : public Breakdown {
 public:
  Report(Profile profile, ReportOptions options);

  const ReportOptions& options() const { return options_; }
  const Terminal& terminal() const { return options_.terminal; }
  size_t RowLimit(size_t usual) const { return options_.rows == 0 ? usual : options_.rows; }

  // Found when it is first asked for. The profile must be of Needs::causes.
  const Answer& answer() const;
  const Answer* answer_if_found() const { return answer_ ? &*answer_ : nullptr; }

  // The verdict goes by both threads and tasks. This gives a profile of the one its twin.
  void SetTwin(Profile profile);
  const Report& of_threads() const { return profile().of_tasks && twin_ ? *twin_ : *this; }
  const Report* of_tasks() const;  // or null
  const Findings& findings() const;

  SourceFiles& sources() const { return sources_; }
  std::string_view SourceLine(FrameId frame) const;

 private:
  ReportOptions options_;
  mutable SourceFiles sources_;
  std::unique_ptr<const Report> twin_;
  mutable std::optional<Answer> answer_;
  mutable std::optional<Findings> findings_;
};

}  // namespace perfd
