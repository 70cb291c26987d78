// The facts of each process whose runtime the daemon reads. Not thread-safe.
#pragma once

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "daemon/process/process_table.h"
#include "daemon/runtime/live_runtime.h"

namespace perfd {

// How far a mapping of code is from where its file was linked.
std::optional<uint64_t> LoadBias(const Mapping& mapping);
// Of those of one Code, or null. V8 maps a part of its file's code a second time.
const Mapping* WidestMapping(const Image& image, uint64_t code_serial);

class LiveProcesses {
 public:
  // `background` must outlive this.
  explicit LiveProcesses(Background& background) : background_(background) {}

  // Those of the record's process, begun on that record; or null. The image has an interpreter.
  Facts* Begin(const perfd_header& header, const Image& image);
  // Sends the questions that records have asked.
  void Send();
  bool asks_again() const { return std::ranges::any_of(asking_, &Facts::asks_again); }
  // Call it once a batch.
  void Trim(int64_t now_ns, std::vector<std::string>& notices);

 private:
  struct Process {
    std::unique_ptr<Facts> facts;
    std::string path;  // of the interpreter's file
  };
  using Key = std::pair<uint32_t, uint64_t>;  // its pid and start_stack

  Process NewProcess(const perfd_header& header, const Image& image, const LiveRuntime& runtime);

  Background& background_;
  absl::flat_hash_map<Key, Process> processes_;
  absl::flat_hash_set<Facts*> asking_;
  absl::flat_hash_set<std::string> warned_;
};

}  // namespace perfd
