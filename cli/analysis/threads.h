#pragma once

#include <vector>

#include "cli/query/profile.h"
#include "fold/identities.h"

namespace perfd {

// One ledger for each thread, under the row that the thread had last.
std::vector<TotalLedger> LedgersByThread(const Profile& profile);

}  // namespace perfd
