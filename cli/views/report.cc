#include "cli/views/report.h"

namespace perfd {

Needs ReportNeeds(const ReportOptions& options, Instants instants) {
  return {{.end_waits_at_kernel = !options.keep_kernel, .mark_gaps = true}, instants};
}

Report::Report(Profile profile, ReportOptions options)
    : Breakdown(std::make_shared<const Profile>(std::move(profile)), options.code.own_paths,
                /*folds_idle=*/!options.json && !options.keep_idle),
      options_(std::move(options)),
      sources_(options_.code.source_paths, this->profile().end_ns) {}

const Answer& Report::answer() const {
  constexpr size_t kCausesDescribed = 1000;
  if (!answer_) answer_ = FindAnswer(*this, options_.json ? kCausesDescribed : RowLimit(kPathRows));
  return *answer_;
}

std::string_view Report::SourceLine(FrameId frame) const {
  return sources_.Line(tables()[tables()[frame].file], tables()[frame].line);
}

}  // namespace perfd
