#include "object/helper/frame_table.h"

#include <dwarf.h>

#include <algorithm>

namespace perfd {
namespace {

constexpr uint32_t kLongRecord = 0xffffffff;

// `base` is the address of the cursor's bytes.
uint64_t ReadPointer(Cursor& in, uint8_t encoding, uint64_t base) {
  const uint64_t origin = (encoding & 0x70) == DW_EH_PE_pcrel ? base + in.position() : 0;
  switch (encoding & 0x0f) {
      // clang-format off
    case DW_EH_PE_uleb128: return origin + in.Uleb();
    case DW_EH_PE_sleb128: return origin + in.Sleb();
    case DW_EH_PE_udata2: return origin + in.Read<uint16_t>();
    case DW_EH_PE_sdata2: return origin + in.Read<int16_t>();
    case DW_EH_PE_udata4: return origin + in.Read<uint32_t>();
    case DW_EH_PE_sdata4: return origin + in.Read<int32_t>();
    default: return origin + in.Read<uint64_t>();
      // clang-format on
  }
}

}  // namespace

std::vector<uint64_t> LandingPads(const ElfFile& file, const FrameEntry& entry) {
  if (entry.exception_table == 0) return {};
  Cursor in(file.BytesAt(entry.exception_table));
  const auto origin_encoding = in.Read<uint8_t>();
  const uint64_t origin = origin_encoding == DW_EH_PE_omit
                              ? entry.begin
                              : ReadPointer(in, origin_encoding, entry.exception_table);
  if (in.Read<uint8_t>() != DW_EH_PE_omit) in.Uleb();  // where the types are
  const auto encoding = in.Read<uint8_t>();
  std::vector<uint64_t> pads;
  for (Cursor calls(in.Bytes(in.Uleb())); calls.More();) {
    ReadPointer(calls, encoding, 0);  // the start of a range of calls
    ReadPointer(calls, encoding, 0);  // its length
    const uint64_t pad = ReadPointer(calls, encoding, 0);
    calls.Uleb();  // the action
    if (calls.failed()) return {};
    if (pad != 0) pads.push_back(origin + pad);
  }
  return pads;
}

FrameTable FrameTable::OfEhFrame(const ElfFile& file) {
  FrameTable table;
  table.is_eh_frame_ = true;
  table.return_address_column_ = file.machine().return_address_column;
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type == PT_GNU_EH_FRAME && table.UseSearchTable(file, segment.p_vaddr))
      return table;
  }
  // `gcc -static` makes no search table.
  if (const ElfFile::Section* section = file.Find(".eh_frame")) {
    table.bytes_ = file.Stored(*section);
    table.address_ = section->header.sh_addr;
    table.BuildIndex();
  }
  return table;
}

FrameTable FrameTable::OfDebugFrame(ElfFile& file) {
  FrameTable table;
  table.return_address_column_ = file.machine().return_address_column;
  if (const ElfFile::Section* section = file.Find(".debug_frame")) {
    table.bytes_ = file.Unpack(*section).value_or("");
    table.BuildIndex();
  }
  return table;
}

bool FrameTable::UseSearchTable(const ElfFile& file, uint64_t header_address) {
  Cursor in(file.BytesAt(header_address));
  const auto [version, pointer, count, rows] = in.Read<std::array<uint8_t, 4>>();
  if (version != 1 || count != DW_EH_PE_udata4 || rows != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
    return false;
  }
  address_ = ReadPointer(in, pointer, header_address);
  bytes_ = file.BytesAt(address_);
  search_table_ = in.Bytes(uint64_t{8} * in.Read<uint32_t>());
  search_base_ = header_address;
  return !search_table_.empty();
}

void FrameTable::BuildIndex() {
  for (Cursor in(bytes_); in.More();) {
    const uint64_t offset = in.position();
    const auto length = in.Read<uint32_t>();
    in.Bytes(length == kLongRecord ? in.Read<uint64_t>() : length);
    // A function that the linker discarded is left at address 0.
    if (const auto entry = Parse(offset); entry && entry->begin != 0) {
      index_.push_back({entry->begin, offset});
    }
  }
  std::ranges::sort(index_, {}, &Indexed::begin);
}

FrameTable::Indexed FrameTable::At(size_t position) const {
  if (search_table_.empty()) return index_[position];
  const auto [begin, entry] = ReadAt<std::array<int32_t, 2>>(search_table_, position * 8);
  return {search_base_ + begin, search_base_ + entry - address_};
}

size_t FrameTable::FirstAfter(uint64_t address) const {
  size_t low = 0;
  for (size_t high = size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (At(middle).begin <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// A cursor that is past the record's id, and ends where the record does.
Cursor FrameTable::Record(uint64_t offset, uint64_t& id, uint64_t& id_offset) const {
  Cursor in(bytes_, offset);
  const auto length = in.Read<uint32_t>();
  const uint64_t size_bytes = length == kLongRecord ? in.Read<uint64_t>() : length;
  id_offset = in.position();
  in.Bytes(size_bytes);
  Cursor record(bytes_.substr(0, in.failed() ? 0 : in.position()), id_offset);
  id = length == kLongRecord && !is_eh_frame_ ? record.Read<uint64_t>() : record.Read<uint32_t>();
  return record;
}

std::optional<FrameTable::Encodings> FrameTable::ParseCommon(uint64_t offset,
                                                             FrameEntry& entry) const {
  uint64_t id = 0;
  uint64_t id_offset = 0;
  Cursor in = Record(offset, id, id_offset);
  if (is_eh_frame_ ? id != 0 : id != kLongRecord && id != UINT64_MAX) return std::nullopt;
  const auto version = in.Read<uint8_t>();
  const std::string_view augmentation = in.Text();
  if (version >= 4) in.Bytes(2);  // the sizes of addresses and segments
  entry.code_factor = in.Uleb();
  entry.data_factor = in.Sleb();
  const uint64_t return_register = version == 1 ? in.Read<uint8_t>() : in.Uleb();

  Encodings encodings{.has_augmentation_data = augmentation.starts_with('z')};
  Cursor data(encodings.has_augmentation_data ? in.Bytes(in.Uleb()) : "");
  for (const char letter : augmentation) {
    if (letter == 'R') encodings.pointer = data.Read<uint8_t>();
    if (letter == 'P') ReadPointer(data, data.Read<uint8_t>(), 0);
    if (letter == 'L') encodings.exception_table = data.Read<uint8_t>();
    if (letter == 'S') entry.signal_frame = true;
  }
  entry.initial_instructions = in.Rest();
  if (in.failed() || data.failed() || return_register != return_address_column_)
    return std::nullopt;
  return encodings;
}

std::optional<FrameEntry> FrameTable::Parse(uint64_t offset) const {
  uint64_t id = 0;
  uint64_t id_offset = 0;
  Cursor in = Record(offset, id, id_offset);
  FrameEntry entry;
  if (in.failed() || (is_eh_frame_ && id == 0)) return std::nullopt;
  const std::optional<Encodings> encodings = ParseCommon(is_eh_frame_ ? id_offset - id : id, entry);
  if (!encodings) return std::nullopt;
  entry.begin = ReadPointer(in, encodings->pointer, address_);
  entry.end = entry.begin + ReadPointer(in, encodings->pointer & 0x0f, 0);
  if (encodings->has_augmentation_data) {
    Cursor data(in.Bytes(in.Uleb()));
    const uint64_t data_address = address_ + in.position() - Cursor(data).Rest().size();
    const uint8_t encoding = encodings->exception_table.value_or(DW_EH_PE_omit);
    // A stored zero means none, whatever it is relative to.
    if (Cursor stored = data;
        encoding != DW_EH_PE_omit && ReadPointer(stored, encoding & 0x0f, 0) != 0) {
      entry.exception_table = ReadPointer(data, encoding, data_address);
    }
  }
  entry.instructions = in.Rest();
  if (in.failed() || entry.end <= entry.begin) return std::nullopt;
  return entry;
}

std::optional<FrameEntry> FrameTable::Find(uint64_t address) const {
  std::optional<FrameEntry> found;
  ForEach(address, address + 1, [&](const FrameEntry& entry) { found = entry; });
  return found;
}

void FrameTable::ForEach(uint64_t begin, uint64_t end,
                         const std::function<void(const FrameEntry&)>& visit) const {
  size_t first = std::max<size_t>(FirstAfter(begin), 1) - 1;
  // An empty entry may share its start with a real one.
  if (first > 0 && At(first - 1).begin == At(first).begin) --first;
  for (size_t i = first; i < size() && At(i).begin < end; ++i) {
    const std::optional<FrameEntry> entry = Parse(At(i).offset);
    if (entry && entry->begin < end && entry->end > begin) visit(*entry);
  }
}

}  // namespace perfd
