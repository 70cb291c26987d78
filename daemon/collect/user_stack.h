// Unwinds a record's user stack with what is known, and asks for what is not. Never waits.
#pragma once

#include <vector>

#include "daemon/collect/stack_record.h"
#include "daemon/object/cached_rules.h"
#include "daemon/process/process_table.h"
#include "daemon/runtime/live_processes.h"
#include "daemon/runtime/scripts.h"

namespace perfd {

struct UserStack {
  // Whether some frame needs its name from a perf map or a jitdump.
  bool ShowsGeneratedCode() const;

  std::vector<NativeFrame> frames;  // innermost first
  Cut cut{};                        // kStalled unless `readiness` is done
  Readiness readiness;
  ScriptStack script;
  std::string_view global_lock;  // its name, if the thread waits for its interpreter's
  std::string_view thread_name;  // its runtime's, or empty
};

class UserStackReader {
 public:
  // The arguments must outlive this.
  UserStackReader(Background& background, ProcessTable& processes, const Scripts& scripts,
                  LiveProcesses& live)
      : processes_(processes), scripts_(scripts), live_(live), rules_(background) {}

  // The result lasts until the next call, or until the image changes.
  const UserStack& Read(const StackRecord& record, const Image& image);
  // Asks what Read will need of the process's memory, while that is still there.
  void Foresee(const StackRecord& record, const Image& image);
  // Call it now and then.
  void Forget() {
    rules_.ForgetFailures();
    if (scriptless_.size() > kMostScriptless) scriptless_.clear();
  }

 private:
  static constexpr size_t kMostScriptless = 4096;

  void Unwind(const StackRecord& record, const Image& image, const Guide& guide);
  bool TryToUnwind(const StackRecord& record, const Image& image, const Guide& guide);
  void ReadWithScript(const StackRecord& record, const Image& image);

  ProcessTable& processes_;
  const Scripts& scripts_;
  LiveProcesses& live_;
  CachedRules rules_;
  Unwinder unwinder_{rules_};
  UserStack stack_;
  // The serials of threads that last had no script, such as a JVM's compilers. Nothing is foreseen.
  absl::flat_hash_set<uint64_t> scriptless_;
};

}  // namespace perfd
