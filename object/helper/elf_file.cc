#include "object/helper/elf_file.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "object/helper/sandbox.h"
#include "object/protocol/cursor.h"

namespace perfd {
namespace {

constexpr uint32_t kCompressZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks
constexpr size_t kMaxMiniDebugInfoBytes = 256 << 20;

bool Decompress(const ElfFile::Packing& packing, char* out) {
  const std::string_view packed = packing.bytes;
  const size_t size_bytes = packing.unpacked_bytes;
  if (packing.zstd)
    return ZSTD_decompress(out, size_bytes, packed.data(), packed.size()) == size_bytes;
  // Two to three times as fast as zlib, and this is most of the cost of naming a system library.
  const Owned<libdeflate_decompressor, libdeflate_free_decompressor> zlib(
      libdeflate_alloc_decompressor());
  return zlib && libdeflate_zlib_decompress(zlib.get(), packed.data(), packed.size(), out,
                                            size_bytes, nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

std::string Hexadecimal(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return text;
}

absl::StatusOr<std::unique_ptr<ElfFile>> ElfFile::Open(UniqueFd fd) {
  elf_version(EV_CURRENT);
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->elf_.reset(elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr));
  PERFD_TRY(file->Parse());
  elf_cntl(file->handle(), ELF_C_FDDONE);
  return file;
}

absl::StatusOr<std::unique_ptr<ElfFile>> ElfFile::FromXz(std::string_view packed) {
  std::unique_ptr<ElfFile> file(new ElfFile);
  // Pages that are not written cost nothing, but they do count against the memory limit.
  const size_t room_bytes = std::min(packed.size() * 100, kMaxMiniDebugInfoBytes);
  file->owned_image_ = std::make_unique_for_overwrite<char[]>(room_bytes);
  uint64_t memory_limit = kMaxMiniDebugInfoBytes;
  size_t read = 0;
  size_t written = 0;
  if (lzma_stream_buffer_decode(&memory_limit, 0, nullptr,
                                reinterpret_cast<const uint8_t*>(packed.data()), &read,
                                packed.size(), reinterpret_cast<uint8_t*>(file->owned_image_.get()),
                                &written, room_bytes) != LZMA_OK) {
    return absl::DataLossError("its .gnu_debugdata is corrupt");
  }
  file->elf_.reset(elf_memory(file->owned_image_.get(), written));
  PERFD_TRY(file->Parse());
  return file;
}

absl::Status ElfFile::Parse() {
  Elf* elf = elf_.get();
  size_t size_bytes = 0;
  const char* image = elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &size_bytes) : nullptr;
  if (image == nullptr || gelf_getehdr(elf, &header_) == nullptr) {
    return absl::DataLossError("it is not an ELF file");
  }
  machine_ = FindMachine(header_.e_machine);
  if (machine_ == nullptr || header_.e_ident[EI_CLASS] != ELFCLASS64) {
    return absl::UnimplementedError("it is not 64-bit x86 or Arm code");
  }
  image_ = {image, size_bytes};
  for (Elf64_Phdr segment; gelf_getphdr(elf, segments_.size(), &segment) != nullptr;) {
    segments_.push_back(segment);
  }
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* handle = elf_nextscn(elf, nullptr); handle; handle = elf_nextscn(elf, handle)) {
    Elf64_Shdr header{};
    gelf_getshdr(handle, &header);
    const char* name = elf_strptr(elf, names, header.sh_name);
    sections_.push_back({name == nullptr ? "" : name, header, handle});
    if (sections_.back().name == ".text" && header.sh_type == SHT_NOBITS) has_code_ = false;
  }
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf, &id); size > 0) {
    build_id_ = Hexadecimal({static_cast<const char*>(id), static_cast<size_t>(size)});
  }
  const auto emptied = [](const Elf64_Phdr& segment) {
    return IsCode(segment) && segment.p_filesz < segment.p_memsz;
  };
  if (!has_code_ && std::ranges::any_of(segments_, emptied)) RebuildOffsets();
  return absl::OkStatus();
}

// objcopy drops the offsets of the file that ran from its debug file. Linkers put each segment at
// the first offset, after the one before, that is congruent to its address.
void ElfFile::RebuildOffsets() {
  uint64_t end = 0;
  for (Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD) continue;
    segment.p_offset = end + (segment.p_vaddr - end) % std::max<uint64_t>(segment.p_align, 1);
    segment.p_filesz = segment.p_memsz;
    end = segment.p_offset + segment.p_filesz;
  }
}

const ElfFile::Section* ElfFile::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(sections_, [&](const Section& section) {
    return section.header.sh_type != SHT_NOBITS &&
           (section.name == name ||
            (section.name.starts_with(".zdebug") && section.name.substr(2) == name.substr(1)));
  });
  return found == sections_.end() ? nullptr : &*found;
}

// Section numbers count the null section, which `sections_` leaves out.
const ElfFile::Section* ElfFile::Numbered(uint64_t number) const {
  return number - 1 < sections_.size() ? &sections_[number - 1] : nullptr;
}

std::string_view ElfFile::LinkedBytes(const Section* section) const {
  const Section* linked = section ? Numbered(section->header.sh_link) : nullptr;
  return linked == nullptr ? "" : Stored(*linked);
}

std::string_view ElfFile::Stored(const Section& section) const {
  if (section.header.sh_type == SHT_NOBITS) return {};
  return Cursor(image_, section.header.sh_offset).Bytes(section.header.sh_size);
}

std::optional<ElfFile::Packing> ElfFile::PackingOf(const Section& section) const {
  if ((section.header.sh_flags & SHF_COMPRESSED) == 0) return std::nullopt;
  Cursor in(Stored(section));
  const auto head = in.Read<Elf64_Chdr>();
  return Packing{head.ch_type == kCompressZstd, in.Rest(), head.ch_size};
}

void PointSectionAt(Elf_Scn* section, std::string_view bytes) {
  // libdw 0.188 reads the first, and 0.192 the second.
  for (Elf_Data* data : {elf_getdata(section, nullptr), elf_rawdata(section, nullptr)}) {
    if (data == nullptr) continue;
    data->d_buf = const_cast<char*>(bytes.data());
    data->d_size = bytes.size();
    data->d_type = ELF_T_BYTE;
  }
}

void ElfFile::SetContents(const Section& section, std::string_view bytes) {
  Elf64_Shdr header{};
  if (gelf_getshdr(section.handle, &header) == nullptr) return;
  PointSectionAt(section.handle, bytes);
  header.sh_size = bytes.size();
  header.sh_flags &= ~SHF_COMPRESSED;
  gelf_update_shdr(section.handle, &header);
}

absl::StatusOr<std::string_view> ElfFile::Unpack(const Section& section) {
  const auto corrupt = [&] {
    return absl::DataLossError(fmt::format("its {} is corrupt", section.name));
  };
  if (section.name.starts_with(".zdebug")) elf_compress_gnu(section.handle, 0, 0);
  Elf64_Shdr header{};
  Elf_Data* data = elf_getdata(section.handle, nullptr);
  if (data == nullptr || gelf_getshdr(section.handle, &header) == nullptr) return corrupt();
  const std::optional<Packing> packing = PackingOf(section);
  if (packing && (header.sh_flags & SHF_COMPRESSED) != 0) {
    if (packing->unpacked_bytes > kHelperMemoryBytes / 2) {
      return absl::ResourceExhaustedError(fmt::format("its {} unpacks to more than the limit of {}",
                                                      section.name,
                                                      FormatSize(kHelperMemoryBytes / 2)));
    }
    auto bytes = std::make_unique_for_overwrite<char[]>(packing->unpacked_bytes);
    if (!Decompress(*packing, bytes.get())) return corrupt();
    SetContents(section, {unpacked_.emplace_back(std::move(bytes)).get(), packing->unpacked_bytes});
  }
  return std::string_view(static_cast<const char*>(data->d_buf), data->d_buf ? data->d_size : 0);
}

void ElfFile::Hide(const Section& section) {
  Elf64_Shdr header = section.header;
  header.sh_type = SHT_NOBITS;
  gelf_update_shdr(section.handle, &header);
}

std::optional<uint64_t> ElfFile::AddressOf(uint64_t offset) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (IsCode(segment) && offset - segment.p_offset < segment.p_filesz) {
      return offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return std::nullopt;
}

const Elf64_Phdr* ElfFile::SegmentAt(uint64_t address) const {
  const auto found = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz;
  });
  return found == segments_.end() ? nullptr : &*found;
}

std::optional<uint64_t> ElfFile::OffsetOf(uint64_t address) const {
  const Elf64_Phdr* segment = SegmentAt(address);
  if (segment == nullptr) return std::nullopt;
  return address - segment->p_vaddr + segment->p_offset;
}

std::string_view ElfFile::BytesAt(uint64_t address) const {
  const Elf64_Phdr* segment = SegmentAt(address);
  if (segment == nullptr || !has_code_) return {};
  const uint64_t into = address - segment->p_vaddr;
  return Cursor(image_, segment->p_offset + into).Rest().substr(0, segment->p_filesz - into);
}

void ElfFile::ReleasePages() const {
  // libelf's mapping starts on a page. If mmap failed, its copy on the heap does not.
  if (!owned_image_) madvise(const_cast<char*>(image_.data()), image_.size(), MADV_DONTNEED);
}

}  // namespace perfd
