// The table of functions that Go's runtime needs, and so stripping leaves. Go 1.18 and later.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "object/helper/elf_file.h"
#include "object/protocol/go_requests.h"

namespace perfd {

class GoTable {
 public:
  using RuleVisitor = std::function<void(uint64_t begin, uint64_t end, const UnwindRule&)>;

  // Parts of the program's memory.
  struct Module {
    uint64_t data = 0, data_bytes = 0;
    uint64_t bss = 0, bss_bytes = 0;
    uint64_t types = 0, types_bytes = 0;
  };

  // Nothing if the file holds no Go code.
  static std::optional<GoTable> Of(const ElfFile& file);

  void ForEachRule(uint64_t begin, uint64_t end, const RuleVisitor& visit) const;

  // Outermost first; none outside Go code.
  std::vector<SourceFrame> Frames(uint64_t address) const;
  // That of the function at the address or, if that is a wrapper, of the one that it wraps.
  std::string UnwrappedName(uint64_t address) const;
  std::vector<GoCodeRange> RangesOf(const std::vector<std::string>& names) const;

  const Module& module() const { return module_; }

 private:
  struct Function;

  bool ReadHeader(std::string_view table);
  void ReadModuleData(const ElfFile& file, uint64_t table_address);
  size_t IndexAt(uint64_t address) const;
  Function FunctionAt(size_t index) const;
  std::string_view NameAt(uint32_t offset) const;
  std::string_view DataOf(const Function& function, uint32_t number) const;
  template <class Visit>
  void ForEachValue(const Function& function, uint32_t table, Visit visit) const;
  int32_t ValueAt(const Function& function, uint32_t table, uint64_t address) const;

  uint8_t unit_bytes_ = 1;  // of distances
  bool since_1_20_ = false;
  uint64_t count_ = 0;
  uint64_t text_address_ = 0;
  Module module_;
  std::string_view names_;
  std::string_view unit_files_;
  std::string_view file_names_;
  std::string_view values_;
  std::string_view functions_;
  std::string_view function_data_;  // holds the trees of inlined calls
};

}  // namespace perfd
