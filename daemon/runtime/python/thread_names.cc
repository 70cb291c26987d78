#include "daemon/runtime/python/thread_names.h"

#include <algorithm>

#include "bpf/runtimes/python_layout.h"

namespace perfd::python {
namespace {

constexpr uint64_t kMostAttributes = 256;
constexpr size_t kLongestText = 128;

// The instances of a class share their attributes' names, and each has an array of values. One that
// has outgrown those, or whose `__dict__` was asked for, has a dict.
class ThreadNameReader : public FactReader {
 public:
  explicit ThreadNameReader(const Interpreter& interpreter)
      : minor_(interpreter.for_probes.version),
        layout_(LayoutOf<perfd_python_layout>(interpreter)),
        extra_(layout_.object_extra) {}

  std::shared_ptr<const Fact> Read(TargetMemory& memory, const Question& question) override {
    const Attributes attributes = AttributesOf(memory, question.hint);
    auto fact = std::make_shared<ThreadNameFact>();
    if (Find(memory, attributes, "_daemonic") != 0) {
      fact->name = PlausibleName(Text(memory, Find(memory, attributes, "_name")));
    }
    return fact;
  }

 private:
  struct Attributes {
    uint64_t keys = 0;
    uint64_t values = 0;  // 0 if they are with the keys
  };

  std::string Text(TargetMemory& memory, uint64_t str) const {
    constexpr uint32_t kCompact = 8, kAscii = 16;
    const uint32_t state =
        memory.At<uint32_t>(str + extra_ + PERFD_PY_STR_STATE) >> layout_.str_kind_bit;
    if ((state & kCompact) == 0) return {};
    const size_t width = state & 7;
    const uint64_t data =
        str + ((state & kAscii) != 0 ? layout_.ascii_bytes : layout_.compact_bytes);
    const uint64_t length = memory.At(str + extra_ + PERFD_PY_SIZE);
    return TextOfCharacters(memory.Bytes(data, length * width, kLongestText * width), width);
  }

  Attributes AttributesOf(TargetMemory& memory, uint64_t object) const {
    const uint64_t type = memory.At(object + extra_ + PERFD_PY_TYPE);
    const uint64_t values_header = minor_ >= 13 ? kWordBytes : 0;
    uint64_t dict = memory.At(minor_ <= 10 ? object + memory.At(type + PERFD_PY_TYPE_DICT_OFFSET)
                                           : object - (extra_ != 0 ? 1 : 3) * kWordBytes);
    uint64_t values = object + extra_ + 2 * kWordBytes + values_header;  // from 3.13, within it
    if (minor_ == 11) values = memory.At(object - 4 * kWordBytes);
    if (minor_ == 12 && dict % 2 != 0) values = std::exchange(dict, 0) + 1;
    if (dict == 0) return {memory.At(type + layout_.type_keys), values};
    values = memory.At(dict + extra_ + PERFD_PY_DICT_VALUES);
    return {memory.At(dict + extra_ + PERFD_PY_DICT_KEYS),
            values == 0 ? 0 : values + values_header};
  }

  // The keys are a header, a hash table, and then a row for each: until 3.10 a hash, and then a
  // name and a value.
  uint64_t Find(TargetMemory& memory, const Attributes& attributes, std::string_view name) const {
    const uint64_t keys = attributes.keys;
    const bool old = minor_ <= 10;
    const uint64_t slots = old ? memory.At(keys + 8) : 0;
    const uint64_t table_bytes =
        old ? slots * (slots > 128 ? 2 : 1) : uint64_t{1} << memory.At<uint8_t>(keys + 9) % 32;
    const uint64_t count = std::min(memory.At(keys + (old ? 32 : 24)), kMostAttributes);
    uint64_t row = keys + (old ? 48 : 32) + table_bytes;
    for (uint64_t i = 0; i < count; ++i, row += (old ? 3 : 2) * kWordBytes) {
      if (Text(memory, memory.At(row)) != name) continue;
      return memory.At(attributes.values == 0 ? row + kWordBytes
                                              : attributes.values + i * kWordBytes);
    }
    return 0;
  }

  const int minor_;
  const perfd_python_layout layout_;
  const uint64_t extra_;
};

}  // namespace

std::unique_ptr<FactReader> NewThreadNameReader(const Interpreter& interpreter) {
  return std::make_unique<ThreadNameReader>(interpreter);
}

}  // namespace perfd::python
