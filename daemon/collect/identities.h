// The Thread and Process rows of a raw batch: who a record is about.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "daemon/capture/options.h"
#include "daemon/collect/raw_batch.h"
#include "daemon/process/cgroup.h"
#include "daemon/process/process_table.h"

namespace perfd {

class Identities {
 public:
  // `raw` must outlive this. Call Reset whenever it is replaced.
  Identities(std::string host, const CaptureOptions& options, RawBatch& raw)
      : host_(std::move(host)), labels_(options.labels), arguments_(options.arguments), raw_(raw) {}

  ThreadId ThreadOf(const perfd_header& header, const Image& image);
  // The kernel keeps 15 bytes of a name. This one stands in its place until the kernel's changes.
  void NameThread(const perfd_header& header, std::string_view name);
  void Reset();

 private:
  struct Cgroup {
    std::string path;
    bool used = true;  // since the last Reset
  };

  struct FullName {
    std::string of_kernel;
    std::string name;
    bool used = true;
  };

  ProcessId ProcessOf(const perfd_header& header, const Image& image);

  std::string host_;
  std::map<std::string, std::string> labels_;
  ArgumentRights arguments_;
  RawBatch& raw_;
  CgroupTree cgroup_tree_;
  absl::flat_hash_map<uint64_t, Cgroup> cgroups_;
  absl::flat_hash_map<uint64_t, FullName> full_names_;  // by the thread's serial
  // By pid, its start, the image's start, the cgroup, the name, whether its arguments are known,
  // and its owner.
  absl::flat_hash_map<
      std::tuple<uint32_t, uint64_t, int64_t, uint64_t, StringId, bool, uint32_t, uint32_t>,
      ProcessId>
      processes_;
};

}  // namespace perfd
