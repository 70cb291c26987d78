#include "daemon/runtime/v8/heap.h"

#include <algorithm>

#include "daemon/runtime/live_runtime.h"

namespace perfd::v8 {
namespace {

constexpr uint64_t kMapType = 12;
constexpr uint64_t kArrayLength = 8;
constexpr uint64_t kArrayItems = 16;
constexpr size_t kMostArrayBytes = 1 << 20;

// A string's type says how it is stored.
constexpr uint16_t kStringTypes = 128;
constexpr uint16_t kFormMask = 7, kOneByte = 8, kUncached = 16;
enum Form { kInPlace = 0, kJoined = 1, kExternal = 2, kSliced = 3, kForwarded = 5 };
constexpr uint64_t kStringLength = 12, kStringFirst = 16, kStringSecond = 24;
constexpr uint64_t kResourceData = 8;
constexpr int kMostStringParts = 1024;

int64_t TakeSigned(std::string_view& bytes) {
  const uint64_t number = TakeNumber(bytes);
  return static_cast<int64_t>(number >> 1 ^ -(number & 1));
}

}  // namespace

uint64_t TakeNumber(std::string_view& bytes) {
  uint64_t number = 0;
  for (int shift = 0; !bytes.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

// An object that has been moved has its new address, untagged, in place of its map.
uint16_t Heap::TypeOf(uint64_t object) const {
  const uint64_t map = object % kWordBytes == 1 ? Field(object, 0) : 0;
  return map % kWordBytes == 1 ? Field<uint16_t>(map, kMapType) : kNoType;
}

uint64_t Heap::Item(uint64_t array, uint64_t index) const {
  if (index >= static_cast<uint32_t>(Integer(array, kArrayLength))) return 0;
  return Field(array, kArrayItems + index * kWordBytes) & ~uint64_t{2};
}

std::string Heap::Bytes(uint64_t array, uint64_t data) const {
  if (TypeOf(array) == kNoType || Field<uint32_t>(array, kArrayLength) != 0) return {};
  return memory_.Bytes(array - 1 + data, static_cast<uint32_t>(Integer(array, kArrayLength)),
                       kMostArrayBytes);
}

// Each row is two differences. The sign of the first tells a statement from an expression.
std::vector<Position> Heap::Positions(uint64_t table) const {
  const std::string bytes = Bytes(table);
  std::vector<Position> rows;
  uint32_t offset = -1;  // which stands for the function's entry
  uint64_t bits = 0;
  for (std::string_view rest = bytes; !rest.empty();) {
    const int64_t step = TakeSigned(rest);
    offset += static_cast<uint32_t>(step < 0 ? ~step : step);
    bits += TakeSigned(rest);
    rows.push_back({static_cast<int32_t>(offset), bits});
  }
  return rows;
}

bool Heap::ReadCharacters(uint64_t address, uint64_t count, size_t width,
                          const PieceTaker& take) const {
  constexpr uint64_t kPieceBytes = 64 << 10;
  for (uint64_t done = 0; done < count * width; done += kPieceBytes) {
    const std::string piece =
        memory_.Bytes(address + done, std::min(kPieceBytes, count * width - done), kPieceBytes);
    if (piece.empty()) return false;
    take(piece, width);
  }
  return true;
}

bool Heap::ReadString(uint64_t string, uint64_t most, const PieceTaker& take) const {
  struct Part {
    uint64_t string, start, count;
  };
  const auto length_of = [&](uint64_t it) -> uint64_t {
    return Field<uint32_t>(it, kStringLength);
  };
  if (TypeOf(string) >= kStringTypes || length_of(string) > most) return false;
  std::vector<Part> parts{{string, 0, length_of(string)}};  // the last comes first
  for (int seen = 0; !parts.empty(); ++seen) {
    const auto [it, start, count] = parts.back();
    parts.pop_back();
    if (count == 0) continue;
    const uint16_t type = TypeOf(it);
    if (seen > kMostStringParts || type >= kStringTypes || start + count > length_of(it))
      return false;
    const uint64_t first = Field(it, kStringFirst);
    const size_t width = (type & kOneByte) != 0 ? 1 : 2;
    const uint16_t form = type & kFormMask;
    if (form == kJoined) {
      const uint64_t split = std::clamp(length_of(first), start, start + count);
      parts.push_back({Field(it, kStringSecond), split - std::min(split, length_of(first)),
                       start + count - split});
      parts.push_back({first, start, split - start});
    } else if (form == kSliced || form == kForwarded) {
      const uint32_t skipped = form == kSliced ? Integer(it, kStringSecond) : 0;
      parts.push_back({first, start + skipped, count});
    } else {
      const uint64_t data = form == kInPlace          ? it - 1 + kStringFirst
                            : (type & kUncached) != 0 ? memory_.At(first + kResourceData)
                                                      : Field(it, kStringSecond);
      if (!ReadCharacters(data + start * width, count, width, take)) return false;
    }
  }
  return true;
}

std::string Heap::Name(uint64_t string) const {
  std::string name;
  const auto append = [&](std::string_view bytes, size_t width) {
    name += TextOfCharacters(bytes, width);
  };
  return ReadString(string, PERFD_SCRIPT_NAME_BYTES, append) ? PlausibleName(std::move(name)) : "";
}

}  // namespace perfd::v8
