#include "base/version.h"

namespace perfd {

std::string_view Version() { return PERFD_VERSION; }

}  // namespace perfd
