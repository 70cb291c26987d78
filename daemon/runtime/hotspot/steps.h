// Steps from a frame of a JVM's generated code to its caller, in a copy of the stack.
#pragma once

#include "daemon/runtime/hotspot/code_cache.h"
#include "daemon/runtime/live_runtime.h"

namespace perfd::hotspot {

enum QuestionKind : uint32_t { kCodeMap, kCode, kMethod, kThreadName };

// As LiveRuntime's methods of these names.
void Foresee(const CodeMapFact& map, const SampledThread& thread, Facts& facts);
Cut Step(const CodeMapFact& map, const SampledThread& thread, Facts& facts, FrameState& state,
         std::span<NativeFrame> native, bool in_caller, std::vector<ScriptFrame>& script);

}  // namespace perfd::hotspot
