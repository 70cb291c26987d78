#include "daemon/tasks/asyncio/references.h"

#include <algorithm>

namespace perfd::asyncio {
namespace {

constexpr size_t kMostCallbacks = 4;
constexpr size_t kMostCaptured = 12;
constexpr size_t kMostFuturesBetween = 6;
constexpr size_t kMostFrameValues = 48;
constexpr size_t kMostNames = 256;

// The first is a field, and the others a list of pairs.
std::vector<uint64_t> CallbacksOf(TargetMemory& memory, Heap& heap, uint64_t future) {
  constexpr uint64_t kLaterCallbacks = 40;
  std::vector<uint64_t> callbacks{heap.Field(memory, future, kSecondField)};
  const uint64_t list = heap.Field(memory, future, kLaterCallbacks);
  for (size_t i = 0; i < std::min(heap.Field(memory, list, PERFD_PY_SIZE), kMostCallbacks); ++i) {
    const auto pair = memory.At(heap.Field(memory, list, kSecondField) + i * kWordBytes);
    callbacks.push_back(memory.At(pair + heap.offsets().tuple_items));
  }
  return callbacks;
}

// The objects that a callback was made with.
std::vector<uint64_t> CapturedBy(TargetMemory& memory, Heap& heap, uint64_t callback, Type type) {
  if (type == Type::kPartial)
    return heap.TupleItems(memory, heap.Field(memory, callback, kSecondField), kMostCaptured);
  if (type != Type::kFunction) return {};
  std::vector<uint64_t> cells =
      heap.TupleItems(memory, memory.At(callback + heap.offsets().function_closure), kMostCaptured);
  for (uint64_t& cell : cells) cell = heap.Field(memory, cell, kFirstField);
  return cells;
}

Awaiter WokenBy(TargetMemory& memory, Heap& heap, uint64_t callback, Type type) {
  if (type == Type::kWakeUp) return {heap.Field(memory, callback, kFirstField)};
  if (type != Type::kBuiltin && type != Type::kMethod) return {};
  const uint64_t self = heap.Field(memory, callback, kSecondField);
  if (type == Type::kBuiltin) return {self};
  return {heap.Find(memory, heap.AttributesOf(memory, self), "_parent_task"), self};
}

}  // namespace

Awaiter FindAwaiter(TargetMemory& memory, Heap& heap, uint64_t task) {
  std::vector<uint64_t> futures{task};
  for (size_t i = 0; i < std::min(futures.size(), kMostFuturesBetween); ++i) {
    for (const uint64_t callback : CallbacksOf(memory, heap, futures[i])) {
      const Type type = heap.TypeOf(memory, callback);
      const Awaiter awaiter = WokenBy(memory, heap, callback, type);
      if (heap.TypeOf(memory, awaiter.task) == Type::kTask) return awaiter;
      for (const uint64_t captured : CapturedBy(memory, heap, callback, type)) {
        const Type its = heap.TypeOf(memory, captured);
        if (its == Type::kFuture || its == Type::kGathering) futures.push_back(captured);
      }
    }
  }
  return {};
}

// A value may be a cell that holds the object, or the object's `__aexit__`.
bool FrameUses(TargetMemory& memory, Heap& heap, const AwaitFrame& frame, uint64_t object) {
  const std::vector<uint64_t> names =
      heap.TupleItems(memory, memory.At(frame.code + heap.offsets().code_names), kMostNames);
  const auto is_named_among = [&](std::span<const python::Item> items) {
    return std::ranges::any_of(items, [&](const python::Item& item) {
      return item.value == object && std::ranges::count(names, item.key) != 0;
    });
  };
  // A running frame does not say where its values end.
  const size_t count = (frame.values_end - frame.locals) / kWordBytes;
  for (size_t i = 0; i < (count <= kMostFrameValues && count != 0 ? count : 8); ++i) {
    const uint64_t value = memory.At(frame.locals + i * kWordBytes) & ~kReferenceTag;
    const bool is_method = heap.TypeOf(memory, value) == Type::kMethod;
    if (value == object ||
        heap.Field(memory, value, is_method ? kSecondField : kFirstField) == object ||
        (value != 0 && is_named_among(heap.AttributesOf(memory, value)))) {
      return true;
    }
  }
  return is_named_among(heap.ItemsOf(memory, frame.globals));
}

}  // namespace perfd::asyncio
