// What the search for names found, for the rewriting of the recording.
#pragma once

#include <map>
#include <string>

#include "object/protocol/requests.h"
#include "proto/tables.h"

namespace perfd {

// What is known now of a module whose names were incomplete.
struct ModuleOutcome {
  std::string path;
  bool improved = false;
  Naming naming{};
  std::string advice;
  std::map<uint64_t, Location> locations;  // by offset, if improved
};

// By build id and path.
using ModuleOutcomes = std::map<std::pair<std::string, std::string>, ModuleOutcome>;

inline ModuleOutcomes::key_type KeyOfModule(const Tables& tables, const Module& module) {
  return {tables[module.build_id], tables[module.path]};
}

// Only a file can be found again: not the kernel, the vDSO or generated code.
inline bool LacksNames(const Tables& tables, const Frame& frame) {
  const Module& module = tables[frame.module];
  return frame.kind == FrameKind::kNative && tables[module.path].starts_with('/') &&
         (module.naming != Naming::kLines || module.advice != StringId{});
}

}  // namespace perfd
