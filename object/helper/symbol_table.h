// The functions in ELF symbol tables.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "object/helper/elf_file.h"

namespace perfd {

// Every named symbol that a table of the type (SHT_SYMTAB or SHT_DYNSYM) defines.
void ForEachSymbol(const ElfFile& file, uint32_t table_type,
                   const std::function<void(std::string_view name, const Elf64_Sym&)>& visit);

// The symbol that the PLT stub at this address jumps to, or nothing.
std::string_view PltTarget(const ElfFile& file, uint64_t address);

class SymbolTable {
 public:
  struct Symbol {
    uint64_t address = 0;
    uint32_t size_bytes = 0;
    bool local = false;
    bool weak = false;
    std::string_view name;  // as stored
  };

  // Whether there was such a table. The file must outlive this.
  bool Add(const ElfFile& file, uint32_t table_type);

  // By address.
  const std::vector<Symbol>& functions() const { return functions_; }

  // The function whose extent holds the address, by the best known of its aliases; or null. One
  // without a size counts only if it starts at `entry`, the start of the address's unwind entry.
  const Symbol* Find(uint64_t address, uint64_t entry) const;

  // All that start there.
  std::span<const Symbol> At(uint64_t address) const;

 private:
  std::vector<Symbol> functions_;
};

}  // namespace perfd
