#include "daemon/runtime/hotspot/thread_names.h"

#include <algorithm>
#include <bit>

namespace perfd::hotspot {
namespace {

constexpr uint32_t kMostThreads = 32'768;
constexpr uint64_t kMostFlags = 4096;
constexpr uint32_t kMostFields = 256;
constexpr size_t kLongestFlag = 64;
constexpr size_t kLongestThreadName = 128;  // characters
constexpr uint64_t kArrayData = 4;          // of the JVM's own arrays of bytes and shorts

}  // namespace

ThreadNames::ThreadNames(Tables& tables, int version)
    : version_(version),
      thread_array_(tables.Find({"ThreadsSMRSupport::_java_thread_list"})),
      list_length_(thread_array_ ? tables.Need({"ThreadsList::_length"}) : 0),
      list_threads_(thread_array_ ? tables.Need({"ThreadsList::_threads"}) : 0),
      first_thread_(thread_array_ ? 0 : tables.Need({"Threads::_thread_list"})),
      next_thread_(thread_array_ ? 0 : tables.Need({"JavaThread::_next"})),
      stack_end_(tables.Need({"JavaThread::_stack_base", "Thread::_stack_base"})),
      stack_bytes_(tables.Need({"JavaThread::_stack_size", "Thread::_stack_size"})),
      thread_object_(tables.Need({"JavaThread::_threadObj"})),
      flags_(tables.Need({"JVMFlag::flags"})),
      flag_count_(tables.Need({"JVMFlag::numFlags"})),
      flag_bytes_(tables.Need({"JVMFlag"})),
      flag_name_(tables.Need({"JVMFlag::_name"})),
      flag_value_(tables.Need({"JVMFlag::_addr"})),
      thread_class_(tables.Need(
          {"vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]",
           "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]"})),
      string_class_(tables.Need(
          {"vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]",
           "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]"})),
      class_pool_(tables.Need({"InstanceKlass::_constants"})),
      field_stream_(tables.Find({"InstanceKlass::_fieldinfo_stream"})),
      field_rows_(field_stream_ ? 0 : tables.Need({"InstanceKlass::_fields"})),
      field_count_(field_stream_ ? 0 : tables.Need({"InstanceKlass::_java_fields_count"})),
      narrow_base_(tables.Need({"CompressedOops::_base", "CompressedOops::_narrow_oop._base",
                                "Universe::_narrow_oop._base"})),
      narrow_shift_(tables.Need({"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",
                                 "Universe::_narrow_oop._shift"})) {}

bool ThreadNames::Flag(TargetMemory& memory, std::string_view name) const {
  const uint64_t count = std::min(memory.At(flag_count_), kMostFlags);
  for (uint64_t i = 0, flag = memory.At(flags_); i < count; ++i, flag += flag_bytes_) {
    if (memory.Text(memory.At(flag + flag_name_), kLongestFlag) == name) {
      return memory.At<uint8_t>(memory.At(flag + flag_value_)) != 0;
    }
  }
  return false;
}

// 0 if the class has no such field.
uint64_t ThreadNames::FieldOffset(TargetMemory& memory, uint64_t class_pointer,
                                  std::string_view name, const Methods& methods) const {
  const uint64_t klass = memory.At(class_pointer);
  const uint64_t pool = memory.At(klass + class_pool_);
  if (!field_stream_) {  // rows of six shorts: the second is the name, the last two the offset
    const uint32_t count =
        std::min<uint32_t>(memory.At<uint16_t>(klass + field_count_), kMostFields);
    uint64_t row = memory.At(klass + field_rows_) + kArrayData;
    for (uint32_t i = 0; i < count; ++i, row += 12) {
      if (methods.Constant(memory, pool, memory.At<uint16_t>(row + 2)) == name) {
        return memory.At<uint32_t>(row + 8) >> 2;
      }
    }
    return 0;
  }
  constexpr uint32_t kFlagsWithANumber = 0b10101;
  Numbers stream(memory, memory.At(klass + *field_stream_) + kArrayData, version_);
  const uint32_t count = std::min(stream.Unsigned(), kMostFields);
  stream.Unsigned();  // the fields that the JVM adds, which come last
  for (uint32_t i = 0; i < count; ++i) {
    std::array<uint32_t, 5> field;  // name, type, offset, access, flags
    for (uint32_t& number : field) number = stream.Unsigned();
    if (methods.Constant(memory, pool, field[0]) == name) return field[2];
    for (int more = std::popcount(field[4] & kFlagsWithANumber); more > 0; --more)
      stream.Unsigned();
  }
  return 0;
}

ThreadNames::Objects ThreadNames::ReadObjects(TargetMemory& memory, const Methods& methods) const {
  Objects objects{.thread_name = FieldOffset(memory, thread_class_, "name", methods),
                  .string_value = FieldOffset(memory, string_class_, "value", methods),
                  .string_coder = FieldOffset(memory, string_class_, "coder", methods)};
  objects.narrow = Flag(memory, "UseCompressedOops");
  objects.array_length = Flag(memory, "UseCompactObjectHeaders")      ? 8
                         : Flag(memory, "UseCompressedClassPointers") ? 12
                                                                      : 16;
  objects.array_data = objects.array_length + sizeof(int32_t);
  if (version_ < 23) objects.array_data += objects.array_data % kWordBytes;
  return objects;
}

void ThreadNames::ListThreads(TargetMemory& memory) {
  const auto add = [&](uint64_t thread) {
    threads_.push_back({memory.At(thread + stack_end_), thread});
  };
  if (thread_array_) {
    const uint64_t list = memory.At(*thread_array_);
    const uint64_t array = memory.At(list + list_threads_);
    const uint32_t count = std::min(memory.At<uint32_t>(list + list_length_), kMostThreads);
    for (uint32_t i = 0; i < count; ++i) add(memory.At(array + i * kWordBytes));
  } else {
    for (uint64_t thread = memory.At(first_thread_); thread != 0 && threads_.size() < kMostThreads;
         thread = memory.At(thread + next_thread_)) {
      add(thread);
    }
  }
  std::ranges::sort(threads_, {}, &Thread::stack_end);
}

uint64_t ThreadNames::Reference(TargetMemory& memory, uint64_t field) const {
  if (!objects_.narrow) return memory.At(field);
  const uint64_t narrow = memory.At<uint32_t>(field);
  const uint32_t shift = memory.At<uint32_t>(narrow_shift_) % 32;
  return narrow == 0 ? 0 : memory.At(narrow_base_) + (narrow << shift);
}

std::string ThreadNames::StringAt(TargetMemory& memory, uint64_t string) const {
  const uint64_t array = Reference(memory, string + objects_.string_value);
  const size_t width = memory.At<uint8_t>(string + objects_.string_coder) == 0 ? 1 : 2;
  const auto bytes = memory.At<uint32_t>(array + objects_.array_length);
  return TextOfCharacters(
      memory.Bytes(array + objects_.array_data, bytes, width * kLongestThreadName), width);
}

std::shared_ptr<const ThreadNameFact> ThreadNames::Read(TargetMemory& memory,
                                                        uint64_t stack_pointer,
                                                        const Methods& methods) {
  if (threads_.empty()) ListThreads(memory);
  if (threads_.empty()) return nullptr;
  auto fact = std::make_shared<ThreadNameFact>();
  fact->older_than_epoch = true;
  const auto thread = std::ranges::upper_bound(threads_, stack_pointer, {}, &Thread::stack_end);
  if (thread == threads_.end() ||
      thread->stack_end - stack_pointer > memory.At(thread->address + stack_bytes_)) {
    return fact;  // a collector's thread
  }
  uint64_t object = memory.At(thread->address + thread_object_);
  if (thread_array_) object = memory.At(object);  // through a handle
  if (object == 0) return nullptr;
  if (objects_.thread_name == 0) objects_ = ReadObjects(memory, methods);
  const uint64_t name = Reference(memory, object + objects_.thread_name);
  if (name == 0) return nullptr;
  fact->name = PlausibleName(StringAt(memory, name));
  return fact;
}

}  // namespace perfd::hotspot
