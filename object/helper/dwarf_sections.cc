#include "object/helper/dwarf_sections.h"

#include <sys/stat.h>

#include <algorithm>

namespace perfd {
namespace {

// Sections that say nothing of names or lines. They are a third of a typical debug file.
constexpr std::string_view kUnneededSections[] = {"_loc",      "_loclists", "_macro",
                                                  "_macinfo",  "_frame",    "_pubnames",
                                                  "_pubtypes", "_aranges",  "_names"};
constexpr uint64_t kLargestSectionBytes = uint64_t{1} << 40;  // so that sums cannot overflow

template <class Visit>
void ForEachPacked(const ElfFile& file, Visit visit) {
  for (const ElfFile::Section& section : file.sections()) {
    std::optional<ElfFile::Packing> packing = file.PackingOf(section);
    if (!packing || !IsNeededForNames(section) || packing->unpacked_bytes == 0) continue;
    packing->unpacked_bytes = std::min(packing->unpacked_bytes, kLargestSectionBytes);
    visit(section, *packing);
  }
}

}  // namespace

bool IsDwarf(const ElfFile::Section& section) {
  return section.name.starts_with(".debug_") || section.name.starts_with(".zdebug_");
}

bool IsNeededForNames(const ElfFile::Section& section) {
  if (!IsDwarf(section) || section.header.sh_type == SHT_NOBITS) return false;
  const std::string_view kind = section.name.substr(section.name.find('_'));
  return std::ranges::count(kUnneededSections, kind) == 0 && !kind.starts_with("_gnu_pub");
}

uint64_t UnpackedDwarfBytes(const ElfFile& file) {
  uint64_t bytes = 0;
  ForEachPacked(file, [&](const auto&, const auto& packing) { bytes += packing.unpacked_bytes; });
  return bytes;
}

DwarfUnpacker::DwarfUnpacker(const ElfFile& file) : zstd_(ZSTD_createDStream()) {
  inflateInit(&zlib_);
  ForEachPacked(file, [&](const auto&, const auto& packing) { left_.push_back(packing); });
  std::ranges::reverse(left_);
}

DwarfUnpacker::~DwarfUnpacker() { inflateEnd(&zlib_); }

bool DwarfUnpacker::Fill(std::string& out, ElfFile::Packing& rest) {
  if (rest.zstd) {
    ZSTD_inBuffer from{rest.bytes.data(), rest.bytes.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    // It stops at the end of each frame.
    for (size_t moved = SIZE_MAX; to.pos < to.size && moved != from.pos + to.pos;) {
      moved = from.pos + to.pos;
      if (ZSTD_isError(ZSTD_decompressStream(zstd_.get(), &to, &from)) != 0) return false;
    }
    rest.bytes.remove_prefix(from.pos);
    return to.pos == to.size;
  }
  const auto offered = static_cast<uInt>(std::min<size_t>(rest.bytes.size(), UINT32_MAX));
  zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest.bytes.data()));
  zlib_.avail_in = offered;
  zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
  zlib_.avail_out = out.size();
  const int result = inflate(&zlib_, Z_NO_FLUSH);
  rest.bytes.remove_prefix(offered - zlib_.avail_in);
  return (result == Z_OK || result == Z_STREAM_END) && zlib_.avail_out == 0;
}

absl::StatusOr<std::string> DwarfUnpacker::Next(size_t most_bytes) {
  if (left_.empty()) return "";
  ElfFile::Packing& rest = left_.back();
  std::string bytes(std::min<uint64_t>(most_bytes, rest.unpacked_bytes), '\0');
  if (!Fill(bytes, rest)) return absl::DataLossError("its compressed DWARF is corrupt");
  position_ += bytes.size();
  rest.unpacked_bytes -= bytes.size();
  if (rest.unpacked_bytes == 0) {
    left_.pop_back();
    inflateReset(&zlib_);
    ZSTD_DCtx_reset(zstd_.get(), ZSTD_reset_session_only);
  }
  return bytes;
}

UniqueMapping MapUnpackedDwarf(ElfFile& file, const UniqueFd& unpacked) {
  const uint64_t bytes = UnpackedDwarfBytes(file);
  struct stat status {};
  if (fstat(unpacked.get(), &status) != 0 || static_cast<uint64_t>(status.st_size) != bytes)
    return {};
  void* address = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, unpacked.get(), 0);
  if (address == MAP_FAILED) return {};
  const char* next = static_cast<const char*>(address);
  ForEachPacked(file, [&](const ElfFile::Section& section, const ElfFile::Packing& packing) {
    file.SetContents(section, {next, packing.unpacked_bytes});
    next += packing.unpacked_bytes;
  });
  return {static_cast<std::byte*>(address), Unmap{bytes}};
}

}  // namespace perfd
