#include "cli/analysis/evidence.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "cli/analysis/activity.h"
#include "cli/analysis/own_code.h"

namespace perfd {

std::string_view Name(Resource resource) {
  if (resource == Resource::kCpu) return "cpu";
  return resource == Resource::kRunQueue ? "runqueue" : kReasonNames[Index(resource)];
}

CallPaths::CallPaths(const Tables& tables, const std::vector<bool>& own_frames)
    : functions_(KeyByFunction(tables)), of_stack_(tables.stacks.size()) {
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> known;
  const auto extend = [&](uint32_t path, uint32_t function) {
    const auto [entry, is_new] = known.try_emplace({path, function}, path);
    if (is_new && !Contains(path, function)) {
      entry->second = nodes_.size();
      nodes_.push_back({path, function});
    }
    return entry->second;
  };
  const std::vector<StackId> places = FindPlaces(tables, own_frames);
  std::vector<uint32_t> own(of_stack_.size());
  std::vector<uint32_t> all(of_stack_.size());
  for (size_t id = 1; id < of_stack_.size(); ++id) {
    const auto [callers, frame] = tables.stacks[id];
    own[id] = own[Index(callers)];
    all[id] = all[Index(callers)];
    const bool marker = tables[frame].role == FrameRole::kMarker;  // nothing to blame
    if (own_frames[Index(frame)]) {
      own[id] = extend(own[id], functions_[frame]);
    } else if (own[id] == 0 && !marker && places[id] == static_cast<StackId>(id)) {
      all[id] = extend(all[id], functions_[frame]);
    }
    of_stack_[id] = own[id] != 0 ? own[id] : all[id];
  }
}

bool CallPaths::Contains(uint32_t path, uint32_t function) const {
  while (path != 0 && nodes_[path].function != function) path = nodes_[path].caller;
  return path != 0;
}

Evidence::Evidence(const Profile& profile, const CallPaths& paths)
    : profile_(profile),
      paths_(paths),
      index_(profile),
      of_running_(ReasonsOfRunning(profile.tables())) {}

// A thread that only waits for the operation's other threads is slow whenever they are, and would
// always take the blame. It waits for a child, or is woken by one of them, or waits throughout
// while they work.
void Evidence::DropBystanders(const Span& span, std::vector<OperationIndex::Piece>& pieces) {
  const std::vector<size_t> threads = index_.ThreadsOf(span);
  if (threads.size() < 2) return;
  const auto site_of = [&](const OperationIndex::Piece& piece) -> const Site& {
    return profile_.tables()[profile_.samples[piece.sample].site];
  };
  std::erase_if(pieces, [&](const OperationIndex::Piece& piece) {
    const Site& site = site_of(piece);
    return (span.whole_process_tree && site.reason == Reason::kChild) ||
           (site.waker == WakerKind::kThread && site.reason != Reason::kDisk &&
            std::ranges::binary_search(threads, index_.IdentityOf(site.waker_thread)));
  });
  const auto throughout = [&](const OperationIndex::Piece& piece) {
    return site_of(piece).state == State::kBlocked && piece.ns > 0.9 * LatencyNs(span);
  };
  int64_t others_ns = 0;
  for (const OperationIndex::Piece& piece : pieces) others_ns += throughout(piece) ? 0 : piece.ns;
  if (others_ns > LatencyNs(span) / 2) std::erase_if(pieces, throughout);
}

Operation Evidence::Of(const Span& span) {
  std::vector<OperationIndex::Piece> pieces = index_.PiecesOf(span);
  DropBystanders(span, pieces);
  std::map<SiteId, int64_t> by_site;
  for (const auto& [sample, ns] : pieces) by_site[profile_.samples[sample].site] += ns;
  Operation operation;
  for (const auto& [id, ns] : by_site) {
    const Site& site = profile_.tables()[id];
    if (site.state == State::kLost) continue;
    Resource resource = ResourceOf(site.reason == Reason::kNone ? Reason::kOther : site.reason);
    if (site.state == State::kRunnable) resource = Resource::kRunQueue;
    if (site.state == State::kRunning) resource = ResourceOf(of_running_[Index(site.stack)]);
    operation.push_back({id, paths_.PathOf(site.stack), resource, ns});
  }
  return operation;
}

Column TimeIn(const std::vector<Operation>& operations, const CallPaths& paths, uint32_t function,
              std::optional<Resource> resource) {
  Column times(operations.size());
  for (size_t row = 0; row < operations.size(); ++row) {
    for (const Spent& spent : operations[row]) {
      if (spent.resource == resource.value_or(spent.resource) &&
          paths.Contains(spent.path, function)) {
        times[row] += spent.ns;
      }
    }
  }
  return times;
}

}  // namespace perfd
