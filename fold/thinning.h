// Fewer totals that stand for the same time.
#pragma once

#include <random>
#include <vector>

#include "proto/tables.h"

namespace perfd {

// Leaves about `count` totals. Heavy ones stay exact. The light ones are sampled by weight, and
// those that are drawn take over the time of the others, so any sum is right on average and its
// variance says how far off it may be.
//
// Each thread's time in each state, and for each reason, stays exact. Programs get equal numbers of
// rows, for running and for waiting, so a quiet one loses nothing beside a busy one.
//
// False if nothing was left out.
bool ThinTotals(const Tables& tables, size_t count, std::mt19937_64& random,
                std::vector<Total>& totals);

}  // namespace perfd
