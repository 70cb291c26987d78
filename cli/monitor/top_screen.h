#pragma once

#include <string>

#include "proto/stream.h"

namespace perfd {

struct ScreenSize {
  size_t columns = 120;
  size_t rows = 40;
};

// Where one batch's wall-clock time went, in at most `size`. Safe for a terminal.
std::string TopScreen(const DecodedBatch& decoded, ScreenSize size);

}  // namespace perfd
