// Processes as people count them, each under its parent. The tables have a row for each exec.
#pragma once

#include <vector>

#include "cli/query/profile.h"

namespace perfd {

class ProcessTree {
 public:
  // Node 0 is above the roots.
  struct Node {
    ProcessId process{};  // the program that it ran the longest
    size_t parent = 0;
    size_t threads = 0;            // that have selected time
    TotalLedger ledger;            // that time
    TotalNs longest_life_ns = 0;   // of any thread, whatever stacks or states are selected
    std::vector<size_t> children;  // the oldest first
  };

  explicit ProcessTree(const Profile& profile);

  const std::vector<Node>& nodes() const { return nodes_; }
  size_t NodeOf(ProcessId process) const { return of_row_[Index(process)]; }

 private:
  void AddTimes(const Profile& profile);

  std::vector<Node> nodes_{1};  // a parent comes before its children
  std::vector<size_t> of_row_;
};

}  // namespace perfd
