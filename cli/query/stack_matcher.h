// Which frames and stacks of a segment match the patterns of --focus, --ignore or --hide.
#pragma once

#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "cli/filter/pattern.h"
#include "cli/source/source.h"

namespace perfd {

// The names that JIT frames got after their samples, from an earlier reading of the source.
class KnownLateNames {
 public:
  void Add(const DecodedBatch& decoded);
  bool empty() const { return frames_.empty(); }

  // The address's frame in tables(), or none.
  FrameId Find(const JitAddress& address) const;
  const Tables& tables() const { return builder_.tables(); }

 private:
  TableBuilder builder_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, FrameId> frames_;
};

class StackMatcher {
 public:
  StackMatcher(std::string_view flag, std::vector<Pattern> patterns)
      : flag_(flag), patterns_(std::move(patterns)), matched_(patterns_.size()) {}

  bool empty() const { return patterns_.empty(); }

  // Looks at the rows that are new with the batch. Call it before asking of them.
  void Update(const DecodedBatch& decoded, const KnownLateNames& late_names);
  bool Matches(FrameId frame) const { return !empty() && frames_[Index(frame)]; }
  bool Matches(StackId stack) const { return !empty() && stacks_[Index(stack)]; }

  void WarnOfUnmatched(Warnings& warnings) const;

 private:
  bool Judge(const Tables& tables, const Frame& frame);

  std::string_view flag_;
  std::vector<Pattern> patterns_;
  std::vector<bool> matched_;  // by pattern
  std::vector<bool> frames_;
  std::vector<bool> stacks_;
};

// Extends `stacks` to say of each stack whether one of its frames is marked.
template <class IsMarked>
void MarkStacksContaining(const Tables& tables, IsMarked is_marked, std::vector<bool>& stacks) {
  if (stacks.empty()) stacks.push_back(false);
  while (stacks.size() < tables.stacks.size()) {
    const Stack& node = tables.stacks[stacks.size()];
    stacks.push_back(stacks[Index(node.callers)] || is_marked(node.frame));
  }
}

}  // namespace perfd
