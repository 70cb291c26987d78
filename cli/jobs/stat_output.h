// The output of `perfd-ctl stat`. `probed` says whether the runs had probes.
#pragma once

#include <string>

#include "cli/jobs/job_summary.h"
#include "cli/views/terminal.h"

namespace perfd {

std::string StatText(const JobSummary& job, bool probed, const Terminal& terminal);
std::string StatJson(const JobSummary& job, bool probed, int exit_status);

}  // namespace perfd
