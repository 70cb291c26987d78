#include "daemon/runtime/python/objects.h"

#include <algorithm>

namespace perfd::python {
namespace {

constexpr uint64_t kMostItems = 16 << 10;
constexpr uint64_t kMostSharedItems = 256;

}  // namespace

std::string Objects::Text(TargetMemory& memory, uint64_t str, size_t longest) const {
  constexpr uint32_t kCompact = 8, kAscii = 16;
  const uint32_t state = Field<uint32_t>(memory, str, PERFD_PY_STR_STATE) >> layout_.str_kind_bit;
  if ((state & kCompact) == 0) return {};
  const size_t width = state & 7;
  const uint64_t data = str + ((state & kAscii) != 0 ? layout_.ascii_bytes : layout_.compact_bytes);
  const uint64_t length = Field(memory, str, PERFD_PY_SIZE);
  return TextOfCharacters(memory.Bytes(data, length * width, longest * width), width);
}

// The keys are a header, a hash table, and then a row for each item: perhaps a hash, and then a key
// and a value. The instances of a class share theirs, and each has its own array of `values`.
std::vector<Item> Objects::ReadItems(TargetMemory& memory, uint64_t keys, uint64_t values) const {
  const bool old = minor_ <= 10;
  const uint64_t slots = old ? memory.At(keys + 8) : 0;
  const uint64_t table_bytes = old ? slots * (slots > 0x8000 ? 4
                                              : slots > 0x80 ? 2
                                                             : 1)
                                   : uint64_t{1} << memory.At<uint8_t>(keys + 9) % 32;
  const size_t hash_bytes = old || memory.At<uint8_t>(keys + 10) == 0 ? kWordBytes : 0;
  const size_t row_bytes = hash_bytes + sizeof(Item);
  const uint64_t count =
      std::min(memory.At(keys + (old ? 32 : 24)), values == 0 ? kMostItems : kMostSharedItems);
  const std::string rows =
      memory.Bytes(keys + (old ? 40 : 32) + table_bytes, count * row_bytes, SIZE_MAX);
  std::vector<Item> items;
  for (size_t at = hash_bytes; at < rows.size(); at += row_bytes) {
    Item& item = items.emplace_back(ValueAt<Item>(rows, at));
    if (values != 0) item.value = memory.At(values + (items.size() - 1) * kWordBytes);
  }
  return items;
}

std::vector<Item> Objects::ItemsOf(TargetMemory& memory, uint64_t dict) const {
  if (dict == 0) return {};
  const uint64_t values = Field(memory, dict, PERFD_PY_DICT_VALUES);
  return ReadItems(memory, Field(memory, dict, PERFD_PY_DICT_KEYS),
                   values != 0 && minor_ >= 13 ? values + kWordBytes : values);
}

// An instance that has outgrown its class's keys, or whose `__dict__` was asked for, has a dict.
std::vector<Item> Objects::AttributesOf(TargetMemory& memory, uint64_t object) const {
  constexpr uint64_t kTypeFlags = 168, kInlineValues = 4, kManagedDict = 16;
  const uint64_t type = Field(memory, object, PERFD_PY_TYPE);
  const uint64_t flags = minor_ <= 10 ? 0 : Field(memory, type, kTypeFlags);
  if ((flags & kManagedDict) == 0) {
    const auto offset = Field<int64_t>(memory, type, PERFD_PY_TYPE_DICT_OFFSET);
    return ItemsOf(memory, offset > 0 ? memory.At(object + offset) : 0);
  }
  uint64_t dict = memory.At(object - (layout_.object_extra != 0 ? 1 : 3) * kWordBytes);
  uint64_t values = 0;
  if (minor_ == 11) values = memory.At(object - 4 * kWordBytes);
  if (minor_ == 12 && dict % 2 != 0) values = std::exchange(dict, 0) + 1;
  if (minor_ >= 13 && (flags & kInlineValues) != 0) {
    values = object + Field(memory, type, PERFD_PY_TYPE_BYTES) + kWordBytes;
  }
  if (dict != 0 || values == 0) return ItemsOf(memory, dict);
  return ReadItems(memory, memory.At(type + layout_.type_keys), values);
}

uint64_t Objects::Find(TargetMemory& memory, std::span<const Item> items, std::string_view key) {
  if (keys_.size() > kMostItems) keys_.clear();
  for (const Item& item : items) {
    const auto [text, is_new] = keys_.try_emplace(item.key);
    if (is_new) text->second = Text(memory, item.key);
    if (text->second == key) return item.value;
  }
  return 0;
}

}  // namespace perfd::python
