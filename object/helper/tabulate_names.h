#pragma once

#include "object/helper/binary.h"

namespace perfd {

// What Binary::Locate gives throughout one block of the file.
NameBlock TabulateNames(Binary& binary, uint64_t block);

}  // namespace perfd
