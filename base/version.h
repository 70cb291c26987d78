#pragma once

#include <string_view>

namespace perfd {

// The release, such as "0.1.0".
std::string_view Version();

}  // namespace perfd
