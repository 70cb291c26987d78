#pragma once

#include <vector>

#include "cli/query/profile.h"
#include "fold/identities.h"

namespace perfd {

// One ledger for each thread, under the row that the thread had last. Filters of states and stacks
// do not change these, so they are for judging what kind of thread it is.
std::vector<TotalLedger> LedgersByThread(const Profile& profile);

// The same, to be shown: only the selected time, and only the threads that have some. The kernel's
// counters have no stack or state to be selected by, so they stay whole.
std::vector<TotalLedger> SelectedLedgers(const Profile& profile);

}  // namespace perfd
