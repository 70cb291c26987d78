// The entries of .eh_frame or .debug_frame, by address.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "object/helper/elf_file.h"
#include "object/protocol/cursor.h"

namespace perfd {

// One function's entry (an FDE), with what it takes from its CIE.
struct FrameEntry {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t code_factor = 1;
  int64_t data_factor = 1;
  bool signal_frame = false;
  uint64_t exception_table = 0;  // the address of its LSDA, if it has one
  std::string_view initial_instructions;
  std::string_view instructions;
};

// The places where the function goes on when an exception passes through it.
std::vector<uint64_t> LandingPads(const ElfFile& file, const FrameEntry& entry);

class FrameTable {
 public:
  FrameTable() = default;
  static FrameTable OfEhFrame(const ElfFile& file);
  static FrameTable OfDebugFrame(ElfFile& file);

  std::optional<FrameEntry> Find(uint64_t address) const;
  void ForEach(uint64_t begin, uint64_t end,
               const std::function<void(const FrameEntry&)>& visit) const;

 private:
  struct Indexed {
    uint64_t begin;
    uint64_t offset;  // of its entry
  };
  struct Encodings {
    uint8_t pointer = 0;
    std::optional<uint8_t> exception_table;
    bool has_augmentation_data = false;
  };

  bool UseSearchTable(const ElfFile& file, uint64_t header_address);
  void BuildIndex();
  size_t size() const { return index_.size() + search_table_.size() / 8; }
  Indexed At(size_t position) const;
  size_t FirstAfter(uint64_t address) const;
  Cursor Record(uint64_t offset, uint64_t& id, uint64_t& id_offset) const;
  std::optional<FrameEntry> Parse(uint64_t offset) const;
  std::optional<Encodings> ParseCommon(uint64_t offset, FrameEntry& entry) const;

  std::string_view bytes_;
  uint64_t address_ = 0;  // of `bytes_`
  bool is_eh_frame_ = false;
  uint8_t return_address_column_ = 0;
  // One or the other: the linker's sorted table, or our own.
  std::string_view search_table_;
  uint64_t search_base_ = 0;
  std::vector<Indexed> index_;
};

}  // namespace perfd
