// Reads the names of a JVM's threads from their java.lang.Thread objects.
#pragma once

#include "daemon/runtime/hotspot/methods.h"
#include "daemon/runtime/live_runtime.h"

namespace perfd::hotspot {

class ThreadNames {
 public:
  ThreadNames(Tables& tables, int version);

  // Of the thread whose stack holds this address. Null if it is too early to say.
  std::shared_ptr<const ThreadNameFact> Read(TargetMemory& memory, uint64_t stack_pointer,
                                             const Methods& methods);
  // Call it before each round.
  void ForgetThreads() { threads_.clear(); }

 private:
  struct Thread {
    uint64_t stack_end = 0;
    uint64_t address = 0;
  };
  // How this JVM lays out its objects.
  struct Objects {
    bool narrow = false;  // references have 32 bits
    uint64_t array_length = 0, array_data = 0;
    uint64_t thread_name = 0, string_value = 0, string_coder = 0;
  };

  bool Flag(TargetMemory& memory, std::string_view name) const;
  uint64_t FieldOffset(TargetMemory& memory, uint64_t class_pointer, std::string_view name,
                       const Methods& methods) const;
  Objects ReadObjects(TargetMemory& memory, const Methods& methods) const;
  void ListThreads(TargetMemory& memory);
  uint64_t Reference(TargetMemory& memory, uint64_t field) const;
  std::string StringAt(TargetMemory& memory, uint64_t string) const;

  const int version_;
  // From JDK 17 the threads are in an array, and before that in a chain.
  const std::optional<uint64_t> thread_array_;
  const uint64_t list_length_, list_threads_, first_thread_, next_thread_;
  const uint64_t stack_end_, stack_bytes_, thread_object_;
  const uint64_t flags_, flag_count_, flag_bytes_, flag_name_, flag_value_;
  const uint64_t thread_class_, string_class_, class_pool_;
  const std::optional<uint64_t> field_stream_;
  const uint64_t field_rows_, field_count_;
  const uint64_t narrow_base_, narrow_shift_;

  Objects objects_;
  std::vector<Thread> threads_;  // by the end of the stack
};

}  // namespace perfd::hotspot
