#include "daemon/tasks/asyncio/heap.h"

#include <algorithm>

#include "daemon/tasks/task_reader.h"

namespace perfd::asyncio {
namespace {

constexpr size_t kMostTypes = 4096;
constexpr int kMostBases = 12;
constexpr uint64_t kTypeName = 24, kTypeBase = 256;

// As tests/live/runtime/programs/asyncio_offsets.c finds them in each version's headers.
constexpr perfd_asyncio_offsets kOffsets[] = {
    {856, 16, 116, -1, 1, 72, 48, 64, 48, 24},  // 3.9
    {856, 16, 108, -2, 0, 80, 48, 64, 72, 24},  // 3.10
    {888, 80, 75, -2, 0, 64, 8, 32, 72, 24},    // 3.11
    {944, 72, 67, -2, 0, 64, 24, 32, 72, 24},   // 3.12
    {7656, 72, 67, -3, 0, 64, 24, 32, 72, 24},  // 3.13
    {0, 72, 67, -3, 0, 64, 24, 32, 72, 32},     // 3.14
    {0, 72, 67, 0, 4, 64, 24, 32, 72, 32},      // 3.15
};
constexpr perfd_asyncio_offsets kFreeThreadedOffsets[] = {
    {7664, 88, 83, -3, 0, 64, 24, 48, 88, 40},  // 3.13t
    {0, 88, 83, -3, 0, 64, 24, 48, 88, 48},     // 3.14t
    {0, 88, 83, 0, 4, 64, 24, 48, 88, 48},      // 3.15t
};

constexpr std::pair<std::string_view, Type> kTypeNames[] = {
    {"_asyncio.Task", Type::kTask},
    {"_asyncio.Future", Type::kFuture},
    {"_GatheringFuture", Type::kGathering},
    {"coroutine", Type::kGenerator},
    {"generator", Type::kGenerator},
    {"async_generator", Type::kGenerator},
    {"coroutine_wrapper", Type::kWrapper},
    {"async_generator_asend", Type::kWrapper},
    {"async_generator_athrow", Type::kWrapper},
    {"anext_awaitable", Type::kWrapper},
    {"TaskWakeupMethWrapper", Type::kWakeUp},
    {"builtin_function_or_method", Type::kBuiltin},
    {"method", Type::kMethod},
    {"function", Type::kFunction},
    {"functools.partial", Type::kPartial},
    {"int", Type::kInt},
    {"float", Type::kFloat},
    {"_socket.socket", Type::kSocket},
    {"uvloop.loop.UVStream", Type::kUvStream},
};

}  // namespace

perfd_asyncio_offsets OffsetsOf(const Interpreter& interpreter) {
  constexpr size_t kModulesInDebugOffsets = 11;  // of 3.13
  const int minor = interpreter.for_probes.version;
  perfd_asyncio_offsets offsets = LayoutOf<perfd_python_layout>(interpreter).object_extra != 0
                                      ? kFreeThreadedOffsets[minor - 13]
                                      : kOffsets[minor - 9];
  const DefinedSymbol* runtime = interpreter.Symbol("_PyRuntime");
  if (minor == 13 && runtime != nullptr && runtime->table.starts_with("xdebugpy")) {
    offsets.interpreter_modules =
        ValueAt<int16_t>(runtime->table, kModulesInDebugOffsets * kWordBytes);
  }
  return offsets;
}

Type Heap::TypeAt(TargetMemory& memory, uint64_t type) {
  if (const auto known = types_.find(type); known != types_.end()) return known->second;
  if (types_.size() >= kMostTypes) types_.clear();
  uint64_t base = type;
  for (int i = 0; i < kMostBases && base != 0; ++i) {
    const std::string name = memory.Text(Field(memory, base, kTypeName), 64);
    base = Field(memory, base, kTypeBase);
    for (const auto& [known, kind] : kTypeNames) {
      if (name != known) continue;
      if (kind == Type::kTask) LearnTaskFields(memory, base);
      return types_[type] = kind;
    }
  }
  return types_[type] = Type::kOther;
}

// A task starts as a future does. Its state comes before its flags, which until 3.12 are followed
// by its dict and from 3.13 end it.
void Heap::LearnTaskFields(TargetMemory& memory, uint64_t future_type) {
  const uint64_t bytes = Field(memory, future_type, PERFD_PY_TYPE_BYTES);
  task_fields_ = minor() <= 12
                     ? TaskFields{Field(memory, future_type, PERFD_PY_TYPE_DICT_OFFSET) - 16, bytes}
                     : TaskFields{bytes - kWordBytes, bytes + kWordBytes};
}

std::vector<uint64_t> Heap::TupleItems(TargetMemory& memory, uint64_t tuple, size_t most) const {
  std::vector<uint64_t> items(std::min(Field(memory, tuple, PERFD_PY_SIZE), most));
  if (!items.empty() && !memory.Read(tuple + offsets_.tuple_items, BytesOf(items))) items.clear();
  return items;
}

// An int is a count of digits, with its sign, and then those digits.
std::optional<double> Heap::Number(TargetMemory& memory, uint64_t object) {
  const Type type = TypeOf(memory, object);
  if (type == Type::kFloat) return Field<double>(memory, object, kFirstField);
  if (type != Type::kInt) return std::nullopt;
  auto digits = Field<int64_t>(memory, object, kFirstField);
  if (minor() >= 12) digits = (digits >> 3) * (1 - (digits & 3));
  return static_cast<double>(digits) *
         (digits > 1 ? INT32_MAX : Field<uint32_t>(memory, object, kSecondField));
}

}  // namespace perfd::asyncio
