// Names the frames in each process's generated code. Its files are read in the background.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "bpf/records.h"
#include "daemon/process/process_table.h"
#include "daemon/runtime/jit_sources.h"
#include "proto/tables.h"

namespace perfd {

class JitNames {
 public:
  // `background` must outlive this.
  explicit JitNames(Background& background) : background_(background) {}

  // Has the process's files read up to the record's time. Until that is done, FrameAt has no names.
  Readiness Update(const perfd_header& header, const Image& image);
  FrameId FrameAt(const perfd_header& header, uint64_t address, TableBuilder& builder);

  // Counts a stack for which FrameAt was called.
  void CountStack(const perfd_header& header, bool whole);

  // Has the files of those that await names read up to this time, for Finish.
  Readiness UpdateLateNames(int64_t time_ns);
  // Call it before the builder is replaced. A JVM writes its map after the fact, so its unnamed
  // frames keep their addresses, and this adds the names that have since come.
  void Finish(TableBuilder& builder, std::vector<LateName>& late_names,
              std::vector<std::string>& notices);

 private:
  enum class Engine { kOther, kNode, kJvm };
  struct JitProcess {
    uint64_t start_stack = 0;
    uint64_t token = 0;  // tells its addresses from those of other processes in a recording
    UniqueFd proc;       // its folder in /proc
    Subject subject;
    Engine engine = Engine::kOther;
    JitSources::Lead lead;
    std::shared_ptr<JitSources> sources = std::make_shared<JitSources>();
    Pending<bool> refresh;  // while there is one, `sources` is the job's
    int64_t refreshed_ns = 0;
    size_t name_bytes = 0;
    size_t files_examined = 0;
    FrameId unnamed{};
    absl::flat_hash_set<uint64_t> awaiting_names;
    int64_t stacks = 0;
    int64_t cut_stacks = 0;
    bool gone = false;
  };

  JitProcess& ProcessOf(const perfd_header& header);
  static void ExamineFiles(JitProcess& process, const Image& image);
  static std::string Advice(const JitProcess& process);
  Readiness Refresh(JitProcess& process, int64_t time_ns);
  static void AddLateNames(JitProcess& process, TableBuilder& builder,
                           std::vector<LateName>& late_names);

  Background& background_;
  absl::flat_hash_map<uint32_t, std::unique_ptr<JitProcess>> processes_;  // by pid
  absl::flat_hash_map<std::string, FrameId> named_;
  size_t name_bytes_ = 0;  // of all processes
  bool warned_of_frame_pointers_ = false;
};

}  // namespace perfd
