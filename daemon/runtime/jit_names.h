// Names the frames in each process's generated code.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "bpf/records.h"
#include "daemon/process/process_table.h"
#include "daemon/runtime/jit_file.h"
#include "proto/tables.h"

namespace perfd {

class JitNames {
 public:
  FrameId FrameAt(const perfd_header& header, const Image& image, uint64_t address,
                  TableBuilder& builder);

  // Counts a stack for which FrameAt was called.
  void CountStack(const perfd_header& header, bool whole);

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
    JitFile::Writer writer;
    Engine engine = Engine::kOther;
    std::optional<JitFile> dump;
    std::optional<JitFile> map;
    size_t files_examined = 0;
    int64_t refreshed_ns = 0;
    FrameId unnamed{};
    absl::flat_hash_set<uint64_t> awaiting_names;
    int64_t stacks = 0;
    int64_t cut_stacks = 0;
    bool gone = false;
  };

  JitProcess& ProcessOf(const perfd_header& header, const Image& image);
  static void FindMap(JitProcess& process, const perfd_header& header);
  static void ExamineFiles(JitProcess& process, const perfd_header& header, const Image& image);
  static std::string Advice(const JitProcess& process);
  static const std::string* NameAt(JitProcess& process, uint64_t address, int64_t time_ns);
  void Refresh(JitProcess& process);
  void AddLateNames(JitProcess& process, TableBuilder& builder, std::vector<LateName>& late_names);

  absl::flat_hash_map<uint32_t, std::unique_ptr<JitProcess>> processes_;  // by pid
  absl::flat_hash_map<std::string, FrameId> named_;
  size_t name_bytes_ = 0;  // of all processes
  bool warned_of_frame_pointers_ = false;
};

}  // namespace perfd
