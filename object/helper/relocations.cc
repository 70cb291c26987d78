#include "object/helper/relocations.h"

#include "object/protocol/cursor.h"

namespace perfd {
namespace {

// Calls visit(section, relocation) while that returns true. The packed kind, RELR, keeps its values
// in place. The PLT's section comes first, since it is small and often asked about.
template <class Visit>
void ForEachRelocationIn(const ElfFile& file, uint64_t address, uint64_t size_bytes, Visit visit) {
  for (auto section = file.sections().rbegin(); section != file.sections().rend(); ++section) {
    const Elf64_Shdr& header = section->header;
    if (header.sh_type != SHT_RELA || (header.sh_flags & SHF_ALLOC) == 0) continue;
    for (Cursor in(file.Stored(*section)); in.More();) {
      const auto relocation = in.Read<Elf64_Rela>();
      if (relocation.r_offset - address < size_bytes && !visit(*section, relocation)) return;
    }
  }
}

Elf64_Sym SymbolOf(const ElfFile& file, const ElfFile::Section& section,
                   const Elf64_Rela& relocation) {
  return ReadAt<Elf64_Sym>(file.LinkedBytes(&section),
                           ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
}

}  // namespace

std::string LoadedBytes(const ElfFile& file, uint64_t address, uint64_t size_bytes) {
  std::string bytes(file.BytesAt(address).substr(0, size_bytes));
  const auto apply = [&](const ElfFile::Section& section, const Elf64_Rela& relocation) {
    const uint64_t into = relocation.r_offset - address;
    uint64_t value = relocation.r_addend;
    if (ELF64_R_TYPE(relocation.r_info) == file.machine().symbol_relocation) {
      const Elf64_Sym symbol = SymbolOf(file, section, relocation);
      if (symbol.st_shndx == SHN_UNDEF) return true;
      value += symbol.st_value;
    } else if (ELF64_R_TYPE(relocation.r_info) != file.machine().relative_relocation) {
      return true;
    }
    if (bytes.size() - into >= sizeof value) std::memcpy(&bytes[into], &value, sizeof value);
    return true;
  };
  if (bytes.size() >= sizeof(uint64_t)) ForEachRelocationIn(file, address, bytes.size(), apply);
  return bytes;
}

std::string_view SymbolRelocatedAt(const ElfFile& file, uint64_t slot) {
  std::string_view name;
  const auto read_name = [&](const ElfFile::Section& section, const Elf64_Rela& relocation) {
    const std::string_view names = file.LinkedBytes(file.Numbered(section.header.sh_link));
    name = Cursor(names, SymbolOf(file, section, relocation).st_name).Text();
    return false;
  };
  ForEachRelocationIn(file, slot, 1, read_name);
  return name;
}

}  // namespace perfd
