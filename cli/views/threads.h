// Threads' ledgers.
#pragma once

#include <array>
#include <string>

#include "cli/views/report.h"

namespace perfd {

// What marks each state in a bar or a lane, so that it reads without colour.
inline constexpr std::string_view kStateGlyphs[] = {"█", "▒", "░", "?"};

// "worker-3" and "worker-4" are both "worker-*".
std::string ThreadFamily(std::string_view name);

// One line for each family of threads, and one for all that are folded away.
std::string ThreadFamiliesText(const Report& report, size_t rows);

using StateTimes = std::array<TotalNs, std::size(kStateNames)>;
JsonObject StateTimesJson(const StateTimes& times_ns);
JsonObject LedgerJson(const Report& report, const TotalLedger& ledger);

}  // namespace perfd
