// What format version 1 stored differently.
#pragma once

#include "proto/tables.h"

namespace perfd {

// Rewrites a batch that has just been decoded, and the frames that came with it. Ids stay the same.
void UpgradeFromVersion1(size_t first_new_frame, Tables& tables, Origin& origin, Batch& batch);

}  // namespace perfd
