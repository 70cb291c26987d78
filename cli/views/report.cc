#include "cli/views/report.h"

namespace perfd {

Needs ReportNeeds(const ReportOptions& options, Instants instants) {
  return {{.end_waits_at_kernel = !options.keep_kernel, .mark_gaps = true}, instants};
}

Report::Report(Profile profile, ReportOptions options)
    : Breakdown(std::make_shared<const Profile>(std::move(profile)), options.code.own_paths,
                /*folds_idle=*/!options.json && !options.keep_idle),
      options_(std::move(options)),
      sources_(options_.code, this->profile().end_ns) {}

const Answer& Report::answer() const {
  constexpr size_t kCausesDescribed = 1000;
  if (!answer_) answer_ = FindAnswer(*this, options_.json ? kCausesDescribed : RowLimit(kPathRows));
  return *answer_;
}

void Report::SetTwin(Profile profile) {
  twin_ = std::make_unique<const Report>(std::move(profile), options_);
}

const Report* Report::of_tasks() const {
  if (profile().of_tasks) return this;
  return twin_ && twin_->profile().of_tasks ? twin_.get() : nullptr;
}

const Findings& Report::findings() const {
  if (!findings_) findings_ = ChooseLead(of_threads(), of_threads().answer(), of_tasks());
  return *findings_;
}

std::string_view Report::SourceLine(FrameId frame) const {
  return sources_.Line(tables()[tables()[frame].file], tables()[frame].line);
}

}  // namespace perfd
