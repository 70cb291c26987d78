// One mapped ELF file. "Address" in this folder is the address that the file was linked at.
#pragma once

#include <libelf.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/owner.h"
#include "base/status.h"
#include "object/helper/machines.h"

namespace perfd {

// Makes libelf, and so libdw, take those for the section's contents.
void PointSectionAt(Elf_Scn* section, std::string_view bytes);

// Views of its bytes last as long as it does.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    Elf64_Shdr header;
    Elf_Scn* handle;
  };

  static absl::StatusOr<std::unique_ptr<ElfFile>> Open(UniqueFd fd);
  static absl::StatusOr<std::unique_ptr<ElfFile>> FromXz(std::string_view packed);

  Elf* handle() const { return elf_.get(); }
  const Machine& machine() const { return *machine_; }
  std::string_view image() const { return image_; }
  const std::string& build_id() const { return build_id_; }
  uint64_t entry_point() const { return header_.e_entry; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  const std::vector<Section>& sections() const { return sections_; }
  bool truncated() const { return header_.e_shoff != 0 && sections_.empty(); }
  bool has_fixed_addresses() const { return header_.e_type == ET_EXEC; }
  // False for a separate debug file.
  bool has_code() const { return has_code_; }

  // A section with contents, or null. ".debug_x" also finds ".zdebug_x".
  const Section* Find(std::string_view name) const;
  // By its number in the file, or null.
  const Section* Numbered(uint64_t number) const;
  // The contents of the section that this one, which may be null, links to.
  std::string_view LinkedBytes(const Section* section) const;
  // As stored; empty if it lies outside the file.
  std::string_view Stored(const Section& section) const;
  // How it is stored, if it is compressed.
  struct Packing {
    bool zstd = false;  // or else zlib
    std::string_view bytes;
    uint64_t unpacked_bytes = 0;
  };
  std::optional<Packing> PackingOf(const Section& section) const;
  // Has libdw use these bytes for it, which must last as long as this file.
  void SetContents(const Section& section, std::string_view bytes);
  // Decompresses it, for libdw too, which cannot read zstd.
  absl::StatusOr<std::string_view> Unpack(const Section& section);
  // Hides it from libdw, which would decompress it.
  void Hide(const Section& section);

  // Between offsets of code in the file that ran, and addresses.
  std::optional<uint64_t> AddressOf(uint64_t offset) const;
  std::optional<uint64_t> OffsetOf(uint64_t address) const;
  const Elf64_Phdr* SegmentAt(uint64_t address) const;
  // From the address to the end of its segment.
  std::string_view BytesAt(uint64_t address) const;

  // Gives the file's pages back to the page cache.
  void ReleasePages() const;

 private:
  ElfFile() = default;
  absl::Status Parse();
  void RebuildOffsets();

  std::unique_ptr<char[]> owned_image_;
  std::vector<std::unique_ptr<char[]>> unpacked_;
  Owned<Elf, elf_end> elf_;
  std::string_view image_;
  Elf64_Ehdr header_{};
  const Machine* machine_ = nullptr;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Section> sections_;
  std::string build_id_;
  bool has_code_ = true;
};

inline bool IsCode(const Elf64_Phdr& segment) {
  return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
}

std::string Hexadecimal(std::string_view bytes);

}  // namespace perfd
