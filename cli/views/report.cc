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

std::string_view Report::SourceLine(FrameId frame) const {
  return sources_.Line(tables()[tables()[frame].file], tables()[frame].line);
}

}  // namespace perfd
