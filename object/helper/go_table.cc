// The layouts are those of runtime/symtab.go and runtime/runtime2.go.
#include "object/helper/go_table.h"

#include <algorithm>

#include "object/helper/demangle.h"
#include "object/helper/instruction_set.h"
#include "object/helper/relocations.h"
#include "object/protocol/cursor.h"

namespace perfd {
namespace {

constexpr uint32_t kMagic118 = 0xfffffff0;
constexpr uint32_t kMagic120 = 0xfffffff1;
constexpr std::string_view kAfterFirstMagicByte("\xff\xff\xff\0\0", 5);
constexpr uint8_t kTopFrame = 1;
constexpr uint8_t kWritesStackPointer = 2;
constexpr uint32_t kInlineIndexTable = 2;
constexpr uint32_t kInlineTreeData = 3;
constexpr uint32_t kWrappedData = 7;
constexpr size_t kMaxGoInlineDepth = 256;

UnwindRule::Kind KindOfGoFunction(std::string_view name, uint8_t flags) {
  using Kind = UnwindRule::Kind;
  // mcall abandons its goroutine, and starts the system stack afresh.
  if (name == "runtime.morestack") return Kind::kStackGrowth;
  if ((flags & kTopFrame) != 0 || name == "runtime.mcall") return Kind::kRoot;
  if (name == "runtime.asyncPreempt" || name == "runtime.sigpanic") return Kind::kInjected;
  if (name == "runtime.clone") return Kind::kAfterClone;
  return (flags & kWritesStackPointer) != 0 ? Kind::kStackSwitch : Kind::kPlain;
}

}  // namespace

struct GoTable::Function {
  uint64_t begin = 0;
  uint64_t end = 0;
  std::string_view name;
  uint32_t stack_table = 0;
  uint32_t file_table = 0;
  uint32_t line_table = 0;
  uint32_t inline_table = 0;
  uint32_t first_file = 0;
  uint8_t flags = 0;
  std::string_view data;  // offsets in function_data_
};

std::optional<GoTable> GoTable::Of(const ElfFile& file) {
  if (file.Find(".go.buildinfo") == nullptr) return std::nullopt;
  // An external linker merges the table into .data.rel.ro.
  for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"}) {
    const ElfFile::Section* section = file.Find(name);
    const std::string_view bytes = section == nullptr ? "" : file.Stored(*section);
    for (size_t at = 0; (at = bytes.find(kAfterFirstMagicByte, at + 1)) != bytes.npos;) {
      GoTable table;
      table.unit_bytes_ = file.machine().shortest_instruction_bytes;
      if (!table.ReadHeader(bytes.substr(at - 1))) continue;
      table.ReadModuleData(file, section->header.sh_addr + at - 1);
      if (table.text_address_ != 0) return table;
    }
  }
  return std::nullopt;
}

bool GoTable::ReadHeader(std::string_view table) {
  Cursor in(table);
  const auto magic = in.Read<uint32_t>();
  const auto [padding, more_padding, unit_bytes, pointer_bytes] = in.Read<std::array<uint8_t, 4>>();
  if (unit_bytes != unit_bytes_ || pointer_bytes != kWordBytes) {
    return false;
  }
  since_1_20_ = magic == kMagic120;
  count_ = in.Read<uint64_t>();
  in.Read<uint64_t>();  // the count of files
  text_address_ = in.Read<uint64_t>();
  for (std::string_view* part : {&names_, &unit_files_, &file_names_, &values_, &functions_}) {
    *part = Cursor(table, in.Read<uint64_t>()).Rest();
  }
  return (since_1_20_ || magic == kMagic118) && count_ > 0 && count_ < functions_.size() / 8;
}

// The runtime's `moduledata` starts with pointers to the table and to its names.
void GoTable::ReadModuleData(const ElfFile& file, uint64_t table_address) {
  constexpr size_t kTextWord = 22, kDataWord = 26, kBssWord = 28;
  const size_t types_word = since_1_20_ ? 37 : 35;
  const uint64_t names_address = table_address + ReadAt<uint64_t>(file.BytesAt(table_address), 32);
  const std::string start = wire::Encode(std::array{table_address, names_address});
  for (const char* name : {".noptrdata", ".go.module"}) {
    const ElfFile::Section* section = file.Find(name);
    if (section == nullptr) continue;
    const std::string bytes = LoadedBytes(file, section->header.sh_addr, section->header.sh_size);
    const size_t at = bytes.find(start);
    if (at == bytes.npos) continue;
    const auto word = [&](size_t place) { return ReadAt<uint64_t>(bytes, at + 8 * place); };
    const auto size = [&](size_t place) { return word(place + 1) - word(place); };
    text_address_ = word(kTextWord);
    module_ = {word(kDataWord), size(kDataWord),  word(kBssWord),
               size(kBssWord),  word(types_word), size(types_word)};
    function_data_ = file.BytesAt(word(types_word + 3));
  }
}

size_t GoTable::IndexAt(uint64_t address) const {
  size_t low = 0;
  for (size_t high = count_; high - low > 1;) {
    const size_t middle = (low + high) / 2;
    (text_address_ + ReadAt<uint32_t>(functions_, middle * 8) <= address ? low : high) = middle;
  }
  return low;
}

std::string_view GoTable::NameAt(uint32_t offset) const { return Cursor(names_, offset).Text(); }

GoTable::Function GoTable::FunctionAt(size_t index) const {
  const auto [begin, record, end] = ReadAt<std::array<uint32_t, 3>>(functions_, index * 8);
  Cursor in(functions_, record);
  const auto [entry, name, arguments, defer, stack, file, line, tables, first_file] =
      in.Read<std::array<uint32_t, 9>>();
  if (since_1_20_) in.Read<uint32_t>();  // its first line
  const auto [id, flags, padding, data_count] = in.Read<std::array<uint8_t, 4>>();
  const auto inline_table = ReadAt<uint32_t>(in.Bytes(uint64_t{4} * tables), 4 * kInlineIndexTable);
  return {text_address_ + begin,
          text_address_ + end,
          NameAt(name),
          stack,
          file,
          line,
          inline_table,
          first_file,
          flags,
          in.Bytes(uint64_t{4} * data_count)};
}

// Empty if the function has none.
std::string_view GoTable::DataOf(const Function& function, uint32_t number) const {
  Cursor in(function.data, uint64_t{4} * number);
  const auto offset = in.Read<uint32_t>();
  return in.failed() ? "" : Cursor(function_data_, offset).Rest();
}

std::string GoTable::UnwrappedName(uint64_t address) const {
  const std::string_view wrapped = DataOf(FunctionAt(IndexAt(address)), kWrappedData);
  if (!wrapped.empty()) address = text_address_ + ReadAt<uint32_t>(wrapped, 0);
  const Function function = FunctionAt(IndexAt(address));
  return address == function.begin ? DemangleGo(function.name) : "";
}

std::vector<GoCodeRange> GoTable::RangesOf(const std::vector<std::string>& names) const {
  std::vector<GoCodeRange> ranges(names.size());
  for (size_t index = 0; index < count_; ++index) {
    const Function function = FunctionAt(index);
    const auto found = std::ranges::find(names, function.name);
    if (found != names.end()) ranges[found - names.begin()] = {function.begin, function.end};
  }
  return ranges;
}

// A table is pairs of a change in value and a distance. `visit` returns whether to go on.
template <class Visit>
void GoTable::ForEachValue(const Function& function, uint32_t table, Visit visit) const {
  Cursor in(values_, table);
  uint32_t value = -1;
  for (uint64_t address = function.begin; table != 0 && address < function.end;) {
    const uint64_t change = in.Uleb();
    const uint64_t distance = std::min(in.Uleb() * unit_bytes_, function.end - address);
    if (in.failed() || (change == 0 && address != function.begin)) return;
    value += (change >> 1) ^ -(change & 1);
    if (!visit(address, address + distance, static_cast<int32_t>(value))) return;
    address += distance;
  }
}

int32_t GoTable::ValueAt(const Function& function, uint32_t table, uint64_t address) const {
  int32_t found = -1;
  ForEachValue(function, table, [&](uint64_t, uint64_t end, int32_t value) {
    if (address < end) found = value;
    return address >= end;
  });
  return found;
}

void GoTable::ForEachRule(uint64_t begin, uint64_t end, const RuleVisitor& visit) const {
  for (size_t index = IndexAt(begin); index < count_; ++index) {
    const Function function = FunctionAt(index);
    if (function.begin >= end) return;
    const UnwindRule::Kind kind = KindOfGoFunction(function.name, function.flags);
    int32_t frame_bytes = 0;
    ForEachValue(function, function.stack_table, [&](uint64_t from, uint64_t to, int32_t depth) {
      if (frame_bytes == 0) frame_bytes = depth;
      visit(from, to, GoRule({kind, depth, frame_bytes}));
      return true;
    });
  }
}

std::vector<SourceFrame> GoTable::Frames(uint64_t address) const {
  const Function function = FunctionAt(IndexAt(address));
  std::vector<SourceFrame> frames;
  if (address < function.begin || ValueAt(function, function.line_table, address) < 0)
    return frames;
  while (frames.size() < kMaxGoInlineDepth) {
    const uint64_t file =
        uint64_t{function.first_file} + ValueAt(function, function.file_table, address);
    SourceFrame& frame = frames.emplace_back();
    frame.file = Cursor(file_names_, ReadAt<uint32_t>(unit_files_, 4 * file)).Text();
    frame.line = std::max(ValueAt(function, function.line_table, address), 0);
    const int64_t inlined = ValueAt(function, function.inline_table, address);
    if (inlined < 0) {
      frame.function = DemangleGo(function.name);
      std::ranges::reverse(frames);
      return frames;
    }
    Cursor call(DataOf(function, kInlineTreeData),
                since_1_20_ ? inlined * 16 + 4 : inlined * 20 + 12);
    frame.function = DemangleGo(NameAt(call.Read<uint32_t>()));
    address = function.begin + call.Read<uint32_t>();
    if (call.failed()) break;
  }
  // Without the tree, the line would be that of a function that we cannot name.
  return {{.function = DemangleGo(function.name)}};
}

}  // namespace perfd
