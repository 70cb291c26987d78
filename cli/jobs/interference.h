// How much longer a job may have taken because other work had its CPUs.
#pragma once

#include "cli/jobs/job_runner.h"
#include "cli/query/profile.h"

namespace perfd {

// At worst, all the time that it was displaced held up the whole job. But it could not have been
// quicker than its own CPU time allows.
int64_t LongestDelayNs(const JobUsage& usage, int cores);

// The wall, CPU and displaced time of a recorded job, from its samples' instants. It is displaced
// while a thread waits for a CPU although fewer than `cores` of its threads run.
JobUsage RecordedUsage(const Profile& profile, int cores);

}  // namespace perfd
