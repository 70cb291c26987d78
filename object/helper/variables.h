// Names addresses in a file's data.
#pragma once

#include <string>
#include <vector>

#include "object/helper/binary.h"

namespace perfd {

// See VariablesRequest.
std::vector<std::string> NameVariables(Binary& binary, const std::vector<uint64_t>& offsets);

}  // namespace perfd
