// Here since both the stream and the helper program use it, and neither may include the other.
#pragma once

#include <cstdint>

namespace perfd {

// How much of a module could be named.
enum class Naming : uint8_t { kLines, kFunctionsOnly, kExportsOnly, kNothing };

}  // namespace perfd
