#include "object/helper/variables.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "object/helper/demangle.h"

namespace perfd {

std::vector<std::string> NameVariables(Binary& binary, const std::vector<uint64_t>& offsets) {
  std::vector<std::string> names(offsets.size());
  const std::vector<Elf64_Phdr>& segments = binary.elf().segments();
  const auto code = std::ranges::find_if(segments, IsCode);
  if (code == segments.end()) return names;

  // Most locks are on the heap, and those cost no look at the symbols.
  std::multimap<uint64_t, std::string*> wanted;
  for (size_t i = 0; i < offsets.size(); ++i) {
    const uint64_t address = offsets[i] - code->p_offset + code->p_vaddr;
    const auto holds_it = [address](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::any_of(segments, holds_it)) wanted.emplace(address, &names[i]);
  }
  const auto name_those_inside = [&](std::string_view name, const Elf64_Sym& symbol) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) return;
    auto at = wanted.lower_bound(symbol.st_value);
    for (; at != wanted.end() && at->first - symbol.st_value < symbol.st_size;
         at = wanted.erase(at)) {
      const uint64_t into = at->first - symbol.st_value;
      *at->second = Demangle(name) + (into == 0 ? "" : fmt::format("+{:#x}", into));
    }
  };
  for (const uint32_t table : {SHT_SYMTAB, SHT_DYNSYM}) {
    if (!wanted.empty()) ForEachSymbol(binary.elf(), table, name_those_inside);
  }
  if (const ElfFile* separate = wanted.empty() ? nullptr : binary.debug_file()) {
    ForEachSymbol(*separate, SHT_SYMTAB, name_those_inside);
  }
  return names;
}

}  // namespace perfd
