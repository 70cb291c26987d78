// The part of a runtime that needs a living process's memory. All but its reader runs on the thread
// that takes records, and only looks up facts.
#pragma once

#include "bpf/records.h"
#include "daemon/runtime/facts.h"
#include "daemon/runtime/runtime.h"

namespace perfd {

// One stack record.
struct SampledThread {
  const perfd_stack& head;
  std::span<const perfd_script_frame> script;
  const UserContext& user;
  const AddressSpace& space;
};

// The interpreter's, in one process.
struct LoadedFile {
  uint64_t bias = 0;  // how far it is from where it was linked
  std::vector<LoadSegment> segments;
};

struct ThreadNameFact : Fact {
  std::string name;  // empty if the runtime has none for it
};
// A thread's name is read again when the kernel's changes, and otherwise every few seconds.
Question ThreadNameQuestion(uint32_t kind, const perfd_header& header, uint64_t hint);
// Empty unless it could be a name, since the object that held it may have moved.
std::string PlausibleName(std::string text);

class LiveRuntime {
 public:
  virtual ~LiveRuntime() = default;

  virtual std::unique_ptr<FactReader> NewReader(const Interpreter& interpreter,
                                                const LoadedFile& file) const = 0;

  // Asks for what the record is likely to need, without unwinding it, so that one round serves.
  virtual void Foresee(const SampledThread& /*thread*/, Facts& /*facts*/) const {}

  // As Guide::step. It adds the frames that this one runs to `script`.
  virtual std::optional<Cut> Step(const SampledThread& /*thread*/, Facts& /*facts*/,
                                  FrameState& /*state*/, std::span<NativeFrame> /*native*/,
                                  bool /*in_caller*/, std::vector<ScriptFrame>& /*script*/) const {
    return std::nullopt;
  }

  // After unwinding. It may rewrite the frames that the walker sent.
  virtual void Resolve(const Interpreter& /*interpreter*/, const SampledThread& /*thread*/,
                       Facts& /*facts*/, std::span<const NativeFrame> /*native*/,
                       std::vector<ScriptFrame>& /*script*/) const {}

  virtual const ThreadNameFact* ThreadName(const SampledThread& /*thread*/,
                                           Facts& /*facts*/) const {
    return nullptr;
  }
};

}  // namespace perfd
