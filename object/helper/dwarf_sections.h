// The sections of DWARF that naming needs, and ways to unpack them in little memory.
#pragma once

#include <zlib.h>
#include <zstd.h>

#include "object/helper/elf_file.h"

namespace perfd {

bool IsDwarf(const ElfFile::Section& section);
bool IsNeededForNames(const ElfFile::Section& section);

// The size of the compressed ones, once they are unpacked.
uint64_t UnpackedDwarfBytes(const ElfFile& file);

// Gives the compressed ones' contents, one after another. The file must outlive it.
class DwarfUnpacker {
 public:
  explicit DwarfUnpacker(const ElfFile& file);
  DwarfUnpacker(const DwarfUnpacker&) = delete;
  DwarfUnpacker& operator=(const DwarfUnpacker&) = delete;
  ~DwarfUnpacker();

  uint64_t position() const { return position_; }
  // Empty at the end.
  absl::StatusOr<std::string> Next(size_t most_bytes);

 private:
  bool Fill(std::string& out, ElfFile::Packing& rest);

  std::vector<ElfFile::Packing> left_;  // of each section, the last first
  z_stream zlib_{};
  Owned<ZSTD_DStream, ZSTD_freeDStream> zstd_;
  uint64_t position_ = 0;
};

// Has the file use all that a DwarfUnpacker gave, which `unpacked` holds. The result must outlive
// that use. It is null if the file is of another size.
UniqueMapping MapUnpackedDwarf(ElfFile& file, const UniqueFd& unpacked);

}  // namespace perfd
