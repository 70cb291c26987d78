#include "daemon/tasks/go/labels.h"

#include <map>

namespace perfd::go {
namespace {

constexpr uint32_t kFirstWithLabelList = 24;
constexpr size_t kMostLabels = 16;
constexpr size_t kLongestLabel = 256;

struct GoString {
  uint64_t address, length;
};
using LabelTexts = std::map<std::string, std::string>;

void AddLabel(TargetMemory& memory, GoString key, GoString value, LabelTexts& labels) {
  const auto text = [&](GoString it) {
    return memory.Bytes(it.address, std::min(it.length, kLongestLabel), kLongestLabel);
  };
  if (labels.size() < kMostLabels && key.length != 0) labels[ValidUtf8(text(key))] = text(value);
}

void ReadLabelList(TargetMemory& memory, uint64_t list, LabelTexts& labels) {
  const auto [items, count] = memory.At<std::array<uint64_t, 2>>(list);
  for (size_t i = 0; i < std::min(count, kMostLabels); ++i) {
    const auto [key, value] = memory.At<std::array<GoString, 2>>(items + i * 2 * sizeof(GoString));
    AddLabel(memory, key, value, labels);
  }
}

// A map[string]string, as runtime/map.go has it. A label map is never changed once it is set.
void ReadLabelMap(TargetMemory& memory, uint64_t map, LabelTexts& labels) {
  constexpr uint8_t kLeastHashInUse = 5;
  constexpr size_t kMostBuckets = 4;
  struct Bucket {
    std::array<uint8_t, 8> hashes;
    std::array<GoString, 8> keys, values;
    uint64_t overflow;
  };
  const size_t count = size_t{1} << memory.At<uint8_t>(map + 9) % 8;
  const auto buckets = memory.At(map + 16);
  for (size_t number = 0; number < std::min(count, kMostBuckets); ++number) {
    uint64_t next = buckets + number * sizeof(Bucket);
    for (size_t chained = 0; next != 0 && chained < kMostBuckets; ++chained) {
      const auto bucket = memory.At<Bucket>(next);
      for (size_t i = 0; i < bucket.hashes.size(); ++i) {
        if (bucket.hashes[i] >= kLeastHashInUse)
          AddLabel(memory, bucket.keys[i], bucket.values[i], labels);
      }
      next = bucket.overflow;
    }
  }
}

}  // namespace

std::vector<Label> ReadLabels(TargetMemory& memory, uint32_t minor_version, uint64_t labels,
                              TableBuilder& rows) {
  if (labels == 0) return {};
  LabelTexts texts;
  minor_version >= kFirstWithLabelList ? ReadLabelList(memory, labels, texts)
                                       : ReadLabelMap(memory, memory.At(labels), texts);
  std::vector<Label> result;
  for (const auto& [key, value] : texts) result.emplace_back(rows.Add(key), rows.Add(value));
  return result;
}

}  // namespace perfd::go
