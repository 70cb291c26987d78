// The objects that asyncio is made of, in one process.
#pragma once

#include <vector>

#include "daemon/runtime/python/objects.h"
#include "daemon/tasks/asyncio/offsets.h"

namespace perfd::asyncio {

// An object is of its nearest base class that is one of these.
enum class Type : uint8_t {
  kOther,
  kTask,
  kFuture,
  kGathering,  // the future of `gather`
  kGenerator,  // or a coroutine, or an asynchronous generator
  kWrapper,    // whose first field is one of those
  kWakeUp,     // whose first field is a task
  kBuiltin,
  kMethod,
  kFunction,
  kPartial,
  kInt,
  kFloat,
  kSocket,
  kUvStream,
};

// In a build with the GIL.
inline constexpr uint64_t kFirstField = 16, kSecondField = 24;
inline constexpr uint64_t kReferenceTag = 3;  // the low bits of a frame's values, from 3.14

// Where the fields of C's tasks and futures are. They move even in patch releases.
struct TaskFields {
  uint64_t state = 0;
  uint64_t awaited = 0;  // followed by its coroutine, name, context and, from 3.14, list node

  uint64_t list_node() const { return awaited + 4 * kWordBytes; }
};

perfd_asyncio_offsets OffsetsOf(const Interpreter& interpreter);

class Heap : public python::Objects {
 public:
  explicit Heap(const Interpreter& interpreter)
      : Objects(interpreter), offsets_(OffsetsOf(interpreter)) {}

  const perfd_asyncio_offsets& offsets() const { return offsets_; }
  // Known once a task's type has been looked at.
  const TaskFields& task_fields() const { return task_fields_; }

  Type TypeAt(TargetMemory& memory, uint64_t type);
  Type TypeOf(TargetMemory& memory, uint64_t object) {
    return TypeAt(memory, Field(memory, object, PERFD_PY_TYPE));
  }
  std::vector<uint64_t> TupleItems(TargetMemory& memory, uint64_t tuple, size_t most) const;
  // Nothing unless it is a float or an int. A huge int gives some large number.
  std::optional<double> Number(TargetMemory& memory, uint64_t object);

 private:
  void LearnTaskFields(TargetMemory& memory, uint64_t future_type);

  const perfd_asyncio_offsets offsets_;
  TaskFields task_fields_;
  absl::flat_hash_map<uint64_t, Type> types_;
};

}  // namespace perfd::asyncio
