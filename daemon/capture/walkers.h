// The probes that walk each runtime's frames (bpf/walker.h). A runtime's are loaded when it is
// first met, apart from all others, so one that the kernel refuses costs only its own frames.
// Thread-safe.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

struct bpf_object;

namespace perfd {

// How many instructions the verifier went through, by program. Its limit is a million.
using VerifierCounts = std::map<std::string, int64_t>;
VerifierCounts VerifierCountsOf(const bpf_object& loaded);

class Walkers {
 public:
  // `probes` is loaded from the object file `image`, and must outlive this.
  Walkers(const bpf_object& probes, std::string_view image) : probes_(probes), image_(image) {}
  ~Walkers();

  // Returns at once, and does nothing the second time. `name` starts its programs' names.
  void Load(uint16_t runtime, std::string_view name);
  void AwaitLoads();

  // The link of each loaded walker's sweep, by runtime.
  std::map<uint16_t, int> SweepLinks();
  VerifierCounts verifier_counts();
  // Of those that failed to load since the last call.
  std::vector<std::string> TakeNotices();

 private:
  struct Loaded;
  absl::StatusOr<std::unique_ptr<Loaded>> LoadNow(uint16_t runtime, const std::string& name) const;

  const bpf_object& probes_;
  const std::string_view image_;
  std::mutex mutex_;  // guards the rest
  std::map<uint16_t, std::shared_future<void>> loads_;
  std::map<uint16_t, std::shared_ptr<Loaded>> loaded_;
  std::vector<std::string> notices_;
};

}  // namespace perfd
