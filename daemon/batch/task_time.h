// Completes the samples of tasks. A stack cannot be read from outside while it runs, so a task that
// was on a thread is given what the probes saw that thread do in the task's function.
#pragma once

#include "daemon/collect/raw_batch.h"

namespace perfd {

// The raw batch's ids are the segment's by now, and the batch has its threads' samples.
void AddTaskTime(const RawBatch& raw, TableBuilder& segment, Batch& batch);

}  // namespace perfd
