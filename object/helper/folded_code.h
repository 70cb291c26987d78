// Linkers and compilers fold functions whose code is the same into one copy, and nothing in a
// sample says which of them ran. Such code has several symbols, but so has one function with
// aliases, like malloc and __libc_malloc.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "object/helper/debug_info.h"
#include "object/helper/symbol_table.h"

namespace perfd {

// "a or b (folded)", if these symbols of one address are of several functions. `info` may be null.
std::optional<std::string> FoldedName(std::span<const SymbolTable::Symbol> symbols,
                                      const ElfFile& file, DebugInfo* info);

}  // namespace perfd
