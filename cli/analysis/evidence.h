// What each operation of one name spent its time on: in which functions, and on which resource.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cli/analysis/decision_tree.h"
#include "cli/analysis/operations.h"
#include "cli/text/labels.h"

namespace perfd {

// Reason's numbers, with the CPU in place of "none", and then the run queue.
enum class Resource : uint8_t { kCpu = 0, kRunQueue = std::size(kReasonNames) };
inline constexpr size_t kResources = Index(Resource::kRunQueue) + 1;
constexpr Resource ResourceOf(Reason reason) { return static_cast<Resource>(reason); }
std::string_view Name(Resource resource);

// The stacks as diagnosis sees them: only the functions that can be blamed, each once. Those are
// the user's own; or in a stack with none, all down to the one that stands for it (FindPlaces).
class CallPaths {
 public:
  struct Node {
    uint32_t caller = 0;  // a smaller number; 0 is above the roots
    uint32_t function = 0;
  };

  CallPaths(const Tables& tables, const std::vector<bool>& own_frames);

  const FrameKeys& functions() const { return functions_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  uint32_t PathOf(StackId stack) const { return of_stack_[Index(stack)]; }
  bool Contains(uint32_t path, uint32_t function) const;

 private:
  FrameKeys functions_;
  std::vector<Node> nodes_{1};
  std::vector<uint32_t> of_stack_;
};

struct Spent {
  SiteId site{};
  uint32_t path = 0;
  Resource resource{};
  int64_t ns = 0;
};
using Operation = std::vector<Spent>;

// Gives the operations of one profile, which must outlive it, as must `paths`.
class Evidence {
 public:
  Evidence(const Profile& profile, const CallPaths& paths);

  Operation Of(const Span& span);

 private:
  void DropBystanders(const Span& span, std::vector<OperationIndex::Piece>& pieces);

  const Profile& profile_;
  const CallPaths& paths_;
  OperationIndex index_;
  std::vector<Reason> of_running_;  // by stack
};

// Each operation's time while the function was on the stack: in all, or on one resource.
Column TimeIn(const std::vector<Operation>& operations, const CallPaths& paths, uint32_t function,
              std::optional<Resource> resource = std::nullopt);

}  // namespace perfd
