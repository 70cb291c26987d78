// Pointers in a file. Some linkers, such as lld, leave them zero for the loader to fill in.
#pragma once

#include <string>

#include "object/helper/elf_file.h"

namespace perfd {

// What the loader would make of these bytes if it put the file at the address that it was linked
// at. Shorter if their segment ends first. It takes a pass over the file's relocations.
std::string LoadedBytes(const ElfFile& file, uint64_t address, uint64_t size_bytes);

// The symbol whose address the loader puts in this slot, or nothing.
std::string_view SymbolRelocatedAt(const ElfFile& file, uint64_t slot);

}  // namespace perfd
