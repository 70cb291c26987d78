// A file of code with its debug files. Each table is read when it is first needed.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "object/helper/debug_info.h"
#include "object/helper/dwarf_sections.h"
#include "object/helper/frame_table.h"
#include "object/helper/go_table.h"
#include "object/helper/symbol_table.h"
#include "object/protocol/index_requests.h"

namespace perfd {

class Binary {
 public:
  Binary(std::unique_ptr<ElfFile> elf, FileSource files)
      : elf_(std::move(elf)), files_(std::move(files)) {}
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;

  const ElfFile& elf() const { return *elf_; }
  const FrameTable& eh_frame();
  const FrameTable& debug_frame();
  const GoTable* go();  // or null
  const SymbolTable& symbols();
  // The separate debug file, or null.
  ElfFile* debug_file();

  // The name of the symbol's code, if that is several functions folded into one.
  std::optional<std::string> FoldedNameOf(const SymbolTable::Symbol& symbol);

  ObjectNames Name(const NamesRequest& request);
  Location Locate(uint64_t address, bool with_dwarf);

  DebugInfo* debug_info();  // or null
  // What is wrong with its debug files, if anything.
  const std::string& problem() const;
  UnpackRequest::Reply UnpackDwarf(uint64_t position);
  // What that gave, if the client has kept it.
  void UseUnpackedDwarf();
  // Frees all that libdw has read.
  void CloseDwarf() { debug_info_.reset(); }

  void ReleasePages() const;

 private:
  std::unique_ptr<ElfFile> FindDebugFile(std::string_view needed_section);
  ElfFile& dwarf_file() { return debug_file_ ? *debug_file_ : *elf_; }

  const std::unique_ptr<ElfFile> elf_;
  const FileSource files_;
  std::optional<int64_t> searched_ns_;  // for the debug file
  std::unique_ptr<ElfFile> debug_file_;
  std::unique_ptr<ElfFile> frame_file_;
  std::unique_ptr<ElfFile> mini_debug_file_;
  std::optional<FrameTable> eh_frame_;
  std::optional<FrameTable> debug_frame_;
  std::optional<std::optional<GoTable>> go_;
  std::optional<SymbolTable> symbols_;
  Naming symbol_naming_ = Naming::kNothing;
  std::unique_ptr<DwarfUnpacker> unpacker_;
  UniqueMapping unpacked_;  // what it gave, as the client has kept it
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
  absl::flat_hash_map<uint64_t, std::optional<std::string>> folded_names_;  // by address
  std::string problem_;  // with a debug file or section
};

}  // namespace perfd
