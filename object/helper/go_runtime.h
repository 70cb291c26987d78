// Where a Go program's runtime keeps things. Its structs change in every release, but the program
// carries their descriptions, for reflection and the collector.
#pragma once

#include "object/helper/go_table.h"

namespace perfd {

GoRuntimeRequest::Reply DescribeGoRuntime(const ElfFile& file, const GoTable& table,
                                          const GoRuntimeRequest& request);

}  // namespace perfd
