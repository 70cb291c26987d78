// Finds the interpreter in a process, and tells the probes how to read its program's scripts.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "bpf/records.h"
#include "daemon/process/process_table.h"
#include "daemon/runtime/runtime.h"

namespace perfd {

class InterpreterFinder {
 public:
  // Sets the probes' entry for a program, or with null removes it.
  using Tell = std::function<void(uint32_t program, const perfd_interpreter*)>;

  InterpreterFinder(ObjectStore& objects, Tell tell) : objects_(objects), tell_(std::move(tell)) {}

  // Sets image.interpreter. Cheap unless the image has mapped a file since the last call.
  void Examine(const perfd_header& header, Image& image, std::vector<std::string>& notices);

 private:
  std::shared_ptr<const Interpreter> Find(const Image& image, std::vector<std::string>& notices);
  std::shared_ptr<const Interpreter> Recognise(const Code& code, std::vector<std::string>& notices);
  void Announce(uint32_t program, const Image& image, bool just_found);

  ObjectStore& objects_;
  Tell tell_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<const Interpreter>> files_;  // by code serial
  absl::flat_hash_map<uint32_t, uint64_t> told_;  // code serials, by program
  absl::flat_hash_set<std::string> warned_;
};

}  // namespace perfd
