#include "daemon/runtime/hotspot/methods.h"

#include <algorithm>

#include <absl/hash/hash.h>

#include "daemon/runtime/live_runtime.h"

namespace perfd::hotspot {
namespace {

constexpr size_t kMostKnownBytes = 4 << 20;
constexpr size_t kMostClasses = 50'000;
constexpr uint16_t kHasLineTable = 1;

// "java/util/Map$Entry". That of a lambda ends in its address, which differs from run to run.
std::string DottedName(std::string name) {
  name.resize(std::min({name.size(), name.find("+0x"), name.find("/0x")}));
  std::ranges::replace(name, '/', '.');
  return name;
}

// As it lies under a source root.
std::string SourcePath(std::string_view class_name, const std::string& file) {
  if (file.empty()) return {};
  return std::string(class_name.substr(0, class_name.rfind('/', class_name.find("/0x") - 1) + 1)) +
         file;
}

}  // namespace

Methods::Methods(Tables& tables, int version)
    : version_(version),
      method_constant_part_(tables.Need({"Method::_constMethod"})),
      constant_part_bytes_(tables.Need({"ConstMethod"})),
      pool_at_(tables.Need({"ConstMethod::_constants"})),
      flags_at_(tables.Need({"ConstMethod::_flags._flags", "ConstMethod::_flags"})),
      code_size_at_(tables.Need({"ConstMethod::_code_size"})),
      name_index_at_(tables.Need({"ConstMethod::_name_index"})),
      pool_bytes_(tables.Need({"ConstantPool"})),
      holder_at_(tables.Need({"ConstantPool::_pool_holder"})),
      class_name_at_(tables.Need({"Klass::_name"})),
      file_index_in_pool_(tables.Find({"ConstantPool::_source_file_name_index"})),
      file_index_in_class_(
          file_index_in_pool_ ? 0 : tables.Need({"InstanceKlass::_source_file_name_index"})),
      symbol_length_at_(tables.Need({"Symbol::_length"})),
      symbol_text_at_(tables.Need({"Symbol::_body", "Symbol::_body[0]"})) {}

void Methods::NoteLook(bool unloaded) {
  ++looks_;
  if (!unloaded) return;
  unloaded_by_look_ = looks_;
  known_.clear();
  known_bytes_ = 0;
}

std::string Methods::SymbolText(TargetMemory& memory, uint64_t symbol) const {
  return PlausibleName(memory.Bytes(symbol + symbol_text_at_,
                                    memory.At<uint16_t>(symbol + symbol_length_at_),
                                    PERFD_SCRIPT_NAME_BYTES));
}

std::string Methods::Constant(TargetMemory& memory, uint64_t pool, uint16_t index) const {
  return index == 0 ? "" : SymbolText(memory, memory.At(pool + pool_bytes_ + index * kWordBytes));
}

// Each row adds to the offset and the line: in one byte, or in two numbers after an escape.
void Methods::ReadLines(TargetMemory& memory, MethodFact& method) const {
  constexpr uint8_t kEscape = 0xff;
  std::vector<std::pair<uint16_t, uint16_t>> starts;
  Numbers table(memory, method.bytecode + method.bytecode_bytes, version_);
  uint32_t offset = 0;
  uint32_t line = 0;
  for (uint8_t row = table.Byte(); row != 0 && starts.size() <= method.bytecode_bytes;
       row = table.Byte()) {
    offset += row == kEscape ? table.Signed() : row >> 3;
    line += row == kEscape ? table.Signed() : row & 7;
    starts.emplace_back(offset, line);
  }
  std::ranges::stable_sort(starts, {}, [](const auto& start) { return start.first; });
  if (!starts.empty()) method.code.first_line = starts.front().second;
  for (size_t i = 0; i < starts.size(); ++i) {
    method.code.ExtendTo(i + 1 < starts.size() ? starts[i + 1].first : INT32_MAX, starts[i].second);
  }
}

std::shared_ptr<const MethodFact> Methods::ReadAfresh(TargetMemory& memory, uint64_t method) {
  const uint64_t part = memory.At(method + method_constant_part_);
  const uint64_t pool = memory.At(part + pool_at_);
  const uint64_t holder = memory.At(pool + holder_at_);
  const std::string class_name = SymbolText(memory, memory.At(holder + class_name_at_));
  if (class_name.empty()) return nullptr;
  const std::string name = Constant(memory, pool, memory.At<uint16_t>(part + name_index_at_));
  if (name.empty()) return nullptr;

  auto fact = std::make_shared<MethodFact>();
  const uint64_t file_index =
      file_index_in_pool_ ? pool + *file_index_in_pool_ : holder + file_index_in_class_;
  fact->code.name = DottedName(class_name) + "." + name;
  fact->code.file = SourcePath(class_name, Constant(memory, pool, memory.At<uint16_t>(file_index)));
  fact->bytecode = part + constant_part_bytes_;
  fact->bytecode_bytes = memory.At<uint16_t>(part + code_size_at_);
  if ((memory.At<uint16_t>(part + flags_at_) & kHasLineTable) != 0) ReadLines(memory, *fact);

  // A method that an agent redefines changes the first three. An unloaded class can still be read
  // until another takes its place, with all the same addresses but for its name's, or for its
  // Klass's, which comes from another space.
  for (const uint64_t at :
       {method + method_constant_part_, part + pool_at_, part + name_index_at_, pool + holder_at_,
        holder + class_name_at_, memory.At(holder + class_name_at_)}) {
    fact->Watch(memory, at);
  }
  fact->ends_with_epoch = true;
  fact->digest = absl::HashOf(fact->code.name, fact->code.first_line, fact->bytecode);
  if (classes_.size() >= kMostClasses) classes_.clear();
  Class& known = classes_[holder];
  if (const size_t digest = absl::HashOf(class_name); known.name_digest != digest) {
    known = {digest, looks_};
  }
  fact->older_than_epoch = known.first_look + 1 < unloaded_by_look_;
  return fact;
}

std::shared_ptr<const MethodFact> Methods::Read(TargetMemory& memory, uint64_t method) {
  if (const auto found = known_.find(method);
      found != known_.end() && found->second->WitnessesAgree(memory)) {
    return found->second;
  }
  std::shared_ptr<const MethodFact> fact = ReadAfresh(memory, method);
  if (fact == nullptr) return nullptr;
  if (known_bytes_ > kMostKnownBytes) {
    known_.clear();
    known_bytes_ = 0;
  }
  known_bytes_ += sizeof(MethodFact) + fact->code.memory_bytes();
  return known_[method] = std::move(fact);
}

}  // namespace perfd::hotspot
