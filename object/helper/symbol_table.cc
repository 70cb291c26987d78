#include "object/helper/symbol_table.h"

#include <algorithm>
#include <tuple>

#include "object/helper/relocations.h"
#include "object/protocol/cursor.h"

namespace perfd {
namespace {

// Symbols can nest, and a function can have many aliases.
constexpr int kMaxSymbolsBehind = 256;

// Less is better: `read` rather than `__libc_read`, and `free` rather than the obsolete `cfree`.
auto AliasRank(const SymbolTable::Symbol& symbol) {
  const std::string_view name = symbol.name.substr(0, symbol.name.find('@'));
  return std::tuple(symbol.local, name.find_first_not_of('_'), name.size(), name);
}

}  // namespace

void ForEachSymbol(const ElfFile& file, uint32_t table_type,
                   const std::function<void(std::string_view name, const Elf64_Sym&)>& visit) {
  for (const ElfFile::Section& section : file.sections()) {
    if (section.header.sh_type != table_type) continue;
    const std::string_view names = file.LinkedBytes(&section);
    for (Cursor in(file.Stored(section)); in.More();) {
      const auto symbol = in.Read<Elf64_Sym>();
      if (symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view name = Cursor(names, symbol.st_name).Text();
      if (!name.empty()) visit(name, symbol);
    }
  }
}

std::string_view PltTarget(const ElfFile& file, uint64_t address) {
  for (const ElfFile::Section& section : file.sections()) {
    const uint64_t into = address - section.header.sh_addr;
    if (!section.name.starts_with(".plt") || into >= section.header.sh_size) continue;
    const std::optional<uint64_t> slot = file.machine().plt_slot(file, section.header, address);
    return slot ? SymbolRelocatedAt(file, *slot) : std::string_view();
  }
  return {};
}

bool SymbolTable::Add(const ElfFile& file, uint32_t table_type) {
  const size_t before = functions_.size();
  ForEachSymbol(file, table_type, [&](std::string_view name, const Elf64_Sym& symbol) {
    // Hand-written assembly often leaves the type out.
    const int type = ELF64_ST_TYPE(symbol.st_info);
    const ElfFile::Section* section = file.Numbered(symbol.st_shndx);
    const bool in_code = section != nullptr && (section->header.sh_flags & SHF_EXECINSTR) != 0;
    if (type == STT_NOTYPE && name.starts_with('$')) return;  // arm64's marks of code and data
    // An indirect function's address is its resolver's, which is not what its name means.
    if (type != STT_FUNC && (type != STT_NOTYPE || !in_code)) return;
    functions_.push_back({symbol.st_value, static_cast<uint32_t>(symbol.st_size),
                          ELF64_ST_BIND(symbol.st_info) == STB_LOCAL,
                          ELF64_ST_BIND(symbol.st_info) == STB_WEAK, name});
  });
  std::ranges::sort(functions_, {}, &Symbol::address);
  return functions_.size() > before;
}

std::span<const SymbolTable::Symbol> SymbolTable::At(uint64_t address) const {
  return {std::ranges::lower_bound(functions_, address, {}, &Symbol::address),
          std::ranges::upper_bound(functions_, address, {}, &Symbol::address)};
}

const SymbolTable::Symbol* SymbolTable::Find(uint64_t address, uint64_t entry) const {
  auto next = std::ranges::upper_bound(functions_, address, {}, &Symbol::address);
  const Symbol* best = nullptr;
  for (int count = 0; next != functions_.begin() && count < kMaxSymbolsBehind; ++count) {
    const Symbol& symbol = *--next;
    if (best != nullptr && symbol.address != best->address) break;
    const bool holds = symbol.size_bytes == 0 ? count == 0 && entry != 0 && symbol.address == entry
                                              : address - symbol.address < symbol.size_bytes;
    if (holds && (best == nullptr || AliasRank(symbol) < AliasRank(*best))) best = &symbol;
  }
  return best;
}

}  // namespace perfd
