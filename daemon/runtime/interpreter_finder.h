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

  // `background` must outlive this.
  InterpreterFinder(Background& background, Tell tell)
      : background_(background), tell_(std::move(tell)) {}

  // Sets image.interpreter once its symbols have been read. Cheap unless the image has mapped a
  // file since the last call.
  Readiness Examine(const perfd_header& header, Image& image, std::vector<std::string>& notices);

 private:
  struct Candidate {
    Pending<absl::StatusOr<SymbolsRequest::Reply>> symbols;  // until it has been examined
    std::shared_ptr<const Interpreter> interpreter;
  };

  Readiness Find(Image& image, std::vector<std::string>& notices);
  Candidate& CandidateFor(const Code& code);
  std::shared_ptr<const Interpreter> Recognise(const Code& code, const SymbolsRequest::Reply& reply,
                                               bool musl, std::vector<std::string>& notices);
  void Announce(uint32_t program, const Image& image, bool just_found);

  Background& background_;
  Tell tell_;
  absl::flat_hash_map<uint64_t, Candidate> files_;  // by code serial
  absl::flat_hash_map<uint32_t, uint64_t> told_;    // code serials, by program
  absl::flat_hash_set<std::string> warned_;
};

}  // namespace perfd
