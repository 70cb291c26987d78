#pragma once

#include "object/helper/elf_file.h"
#include "object/protocol/requests.h"

namespace perfd {

DescribeRequest::Reply Describe(const ElfFile& file, const DescribeRequest& request);

// Whether the code of both lies at the same addresses. Their build ids do not prove that, since
// some build systems give every program the same one.
bool HaveSameLayout(const ElfFile& file, const ElfFile& debug_file);

}  // namespace perfd
