// Uprobes in one file of one process, which last as long as this does.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/owner.h"
#include "base/status.h"

struct bpf_link;
struct bpf_program;

namespace perfd {

// Removing a link takes the kernel about 100 ms. Where it can, one link holds all the uprobes.
class Uprobes {
 public:
  // In the order that they are to be put in.
  struct Places {
    std::vector<uint64_t> offsets;
    std::vector<uint64_t> cookies;
  };

  // Call it before the program is loaded.
  static void Prepare(bpf_program* program);
  static absl::StatusOr<Uprobes> Attach(const bpf_program* program, int32_t pid, int file_fd,
                                        const Places& places);

  size_t links() const { return one_each_.size() + (all_ ? 1 : 0); }

 private:
  struct Detach {
    void operator()(bpf_link* link) const;
  };

  UniqueFd all_;
  std::vector<std::unique_ptr<bpf_link, Detach>> one_each_;
};

}  // namespace perfd
