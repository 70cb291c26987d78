#include "daemon/runtime/ruby/method_names.h"

namespace perfd {
namespace {

// The table is an array of pages, which hold a string and a symbol for each name.
constexpr uint64_t kNamesPerPage = 512;
constexpr uint64_t kOperators = 256;  // any other name's number ends in four bits of flags
constexpr size_t kMostDataBytes = 4 << 20;
constexpr int kMostSearches = 3;

class RubyNameReader : public FactReader {
 public:
  RubyNameReader(const perfd_ruby_layout& layout, const LoadedFile& file) : layout_(layout) {
    if (file.segments.empty()) return;
    data_ = file.segments.back();
    data_.address += file.bias;
  }

  std::shared_ptr<const Fact> Read(TargetMemory& memory, const Question& question) override {
    if (table_at_ == 0 && ++searches_ <= kMostSearches) table_at_ = FindTable(memory);
    const uint64_t number =
        question.subject < kOperators ? question.subject : question.subject >> 4;
    const uint64_t page = Item(memory, memory.At(table_at_), number / kNamesPerPage);
    auto fact = std::make_shared<RubyNameFact>();
    fact->code.name = PlausibleName(Text(memory, Item(memory, page, number % kNamesPerPage * 2)));
    return fact;
  }

 private:
  static uint64_t Item(TargetMemory& memory, uint64_t array, uint64_t index) {
    const uint64_t flags = memory.At(array);
    if ((flags & PERFD_RUBY_TYPE_MASK) != PERFD_RUBY_ARRAY) return 0;
    const uint64_t items = (flags & PERFD_RUBY_LAYOUT_FLAG) != 0
                               ? array + PERFD_RUBY_EMBEDDED_ITEMS
                               : memory.At(array + PERFD_RUBY_ARRAY_ITEMS);
    return memory.At(items + index * kWordBytes);
  }

  std::string Text(TargetMemory& memory, uint64_t string) const {
    const uint64_t flags = memory.At(string);
    if ((flags & PERFD_RUBY_TYPE_MASK) != PERFD_RUBY_STRING) return {};
    return memory.Text((flags & PERFD_RUBY_LAYOUT_FLAG) != 0
                           ? memory.At(string + PERFD_RUBY_STRING_TEXT)
                           : string + layout_.embedded_text,
                       PERFD_SCRIPT_NAME_BYTES);
  }

  // No symbol is exported for it. It is the one variable that leads to the name of `+`.
  uint64_t FindTable(TargetMemory& memory) const {
    const uint64_t start = data_.address & -kWordBytes;
    const std::string data = memory.Bytes(start, data_.size_bytes, kMostDataBytes);
    for (size_t at = 0; at + kWordBytes <= data.size(); at += kWordBytes) {
      const auto word = ValueAt<uint64_t>(data, at);
      if (word % kWordBytes != 0) continue;
      if (Text(memory, Item(memory, Item(memory, word, 0), '+' * uint64_t{2})) == "+")
        return start + at;
    }
    return 0;
  }

  const perfd_ruby_layout layout_;
  LoadSegment data_;
  uint64_t table_at_ = 0;
  int searches_ = 0;
};

}  // namespace

std::unique_ptr<FactReader> NewRubyNameReader(const perfd_ruby_layout& layout,
                                              const LoadedFile& file) {
  return std::make_unique<RubyNameReader>(layout, file);
}

}  // namespace perfd
