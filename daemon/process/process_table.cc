#include "daemon/process/process_table.h"

#include <algorithm>

#include "base/units.h"

namespace perfd {
namespace {

// Code outlives its processes by this much, so that a program run over and over is named once.
constexpr int64_t kCodeLingerNs = 20 * kSecond;

// A library may have been unloaded to make room for a JIT's code, but the program itself never is.
bool IsMovedText(const ProcessEvent& event, const Image& image) {
  const Mapping* old = image.space.Find(event.range.start, event.time_ns);
  return event.range.is_anonymous() && old != nullptr && old->code->path == image.executable;
}

}  // namespace

Image& ProcessTable::At(int32_t pid, int64_t time_ns) {
  std::vector<Image>& images = images_[pid];
  auto after = images.end();
  while (after != images.begin() && std::prev(after)->from_ns > time_ns) --after;
  Image& image = after == images.begin() ? *images.emplace(after) : *std::prev(after);
  image.used_ns = std::max(image.used_ns, time_ns);
  return image;
}

void ProcessTable::Apply(const ProcessEvent& event) {
  if (event.type == ProcessEvent::Type::kRecordsLost) {
    for (auto& [pid, images] : images_) images.back().known = false;
    return;
  }
  if (event.type == ProcessEvent::Type::kFork) return Fork(event);
  if (!everyone_ && !images_.contains(event.pid)) return;

  Image& image = At(event.pid, event.time_ns);
  if (event.type == ProcessEvent::Type::kExec) {
    Image next{.from_ns = event.time_ns,
               .used_ns = event.time_ns,
               .parent_pid = image.parent_pid,
               .fork_depth = image.fork_depth,
               .known = true};
    images_[event.pid].push_back(std::move(next));
  } else if (image.known) {
    if (image.executable.empty()) image.executable = event.range.path;  // exec maps it first
    if (!IsMovedText(event, image)) AddRange(image, event.range, event.tid, event.time_ns);
  }
}

void ProcessTable::Fork(const ProcessEvent& event) {
  Image child{.from_ns = event.time_ns, .used_ns = event.time_ns, .parent_pid = event.parent_pid};
  bool followed = everyone_;
  if (images_.contains(event.parent_pid)) {
    const Image& parent = At(event.parent_pid, event.time_ns);
    child.fork_depth = parent.fork_depth + 1;
    followed = everyone_ || max_fork_depth_ < 0 || child.fork_depth <= max_fork_depth_;
    if (followed) {
      child.space = parent.space.At(event.time_ns);
      child.executable = parent.executable;
      child.command = parent.command;
      child.start_stack = parent.start_stack;
      child.known = parent.known;
      child.snapshot = parent.snapshot;
      child.snapshot_asked_ns = parent.snapshot_asked_ns;
    }
  }
  // An image that is not known takes no mappings, so the pid's earlier owner gets none of these.
  if (followed || images_.contains(event.pid)) images_[event.pid].push_back(std::move(child));
}

void ProcessTable::AddRange(Image& image, const MappedRange& range, int32_t tid, int64_t time_ns) {
  image.space.Add({range.start, range.end, range.file_offset,
                   finder_.Find({range, tid, image.parent_pid, time_ns}), time_ns});
}

Image& ProcessTable::Find(const Seen& seen) {
  Image* image = &At(seen.pid, seen.time_ns);
  if (seen.start_stack == 0) return *image;
  if (image->start_stack == 0) image->start_stack = seen.start_stack;
  if (image->known && image->start_stack == seen.start_stack) return *image;

  // What was known before records were lost is better than nothing, unless an exec was missed.
  // Records that are still waiting may need the image from before that exec.
  if (image->start_stack != seen.start_stack) {
    std::vector<Image>& images = images_[seen.pid];
    image = &*images.insert(images.begin() + (image - images.data()) + 1,
                            {.from_ns = seen.time_ns, .fork_depth = image->fork_depth});
  }
  image->used_ns = seen.time_ns;
  image->start_stack = seen.start_stack;
  image->parent_pid = seen.parent_pid;
  image->known = true;
  AskForSnapshot(*image, seen);
  return *image;
}

void ProcessTable::AskForSnapshot(Image& image, const Seen& seen) {
  // A child that has gone without an exec had its parent's mappings.
  const int32_t parent_pid = image.space.empty() ? seen.parent_pid : 0;
  image.snapshot_asked_ns = MonotonicNs();
  const auto read = [tid = seen.tid, parent_pid, start_stack = seen.start_stack,
                     commands = commands_](ObjectStore& objects) {
    std::optional<ProcessSnapshot> own = ReadSnapshot(objects, tid, start_stack, commands);
    return own || parent_pid == 0 ? own : ReadSnapshot(objects, parent_pid, start_stack, commands);
  };
  image.snapshot = background_.Run(ProcessSubject(seen.pid, seen.name), Lane::kOpening, read);
}

void ProcessTable::ApplySnapshot(Image& image) {
  const auto job = std::exchange(image.snapshot, {});
  const std::optional<ProcessSnapshot>& snapshot = job.result();
  if (!snapshot) return;
  image.executable = snapshot->executable;
  image.command = std::make_shared<Arguments>(snapshot->command);
  const AddressSpace reported = std::exchange(image.space, {});
  for (const MappedRange& range : snapshot->ranges) AddRange(image, range, snapshot->tid, 0);
  for (auto [end, mapping] : reported.current()) {
    if (mapping.from_ns >= image.snapshot_asked_ns) image.space.Add(std::move(mapping));
  }
  image.files_opened = 0;
}

Readiness ProcessTable::Update(Image& image) {
  Readiness readiness;
  if (image.snapshot) {
    if (!readiness.Check(image.snapshot)) return readiness;
    ApplySnapshot(image);
  }
  if (image.files_opened == image.space.files_added()) return readiness;
  image.files_opened = image.space.files_added();
  for (const auto& [end, mapping] : image.space.current()) {
    Readiness of_file = finder_.Update(*mapping.code);
    if (of_file.progress != Progress::kDone) --image.files_opened;
    readiness.Add(std::move(of_file));
  }
  return readiness;
}

void ProcessTable::WatchLock(const Seen& seen) {
  Pending<bool>& unlocked = lock_watches_[seen.pid];
  if (unlocked && unlocked.progress() != Progress::kDone) return;
  unlocked = background_.Run(ProcessSubject(seen.pid, seen.name), Lane::kOpening,
                             [tid = seen.tid](ObjectStore&) {
                               AwaitAddressSpace(tid);
                               return true;
                             });
}

void ProcessTable::BringInStack(const Seen& seen, uint64_t address, size_t bytes) {
  swap_ins_[seen.tid] = background_.Run(ProcessSubject(seen.pid, seen.name), Lane::kSwapping,
                                        [tid = seen.tid, address, bytes](ObjectStore&) {
                                          BringIn(tid, address, bytes);
                                          return true;
                                        });
}

void ProcessTable::Forget(int64_t before_ns) {
  for (auto* jobs : {&lock_watches_, &swap_ins_}) {
    absl::erase_if(*jobs, [](const auto& job) { return job.second.progress() == Progress::kDone; });
  }
  for (auto it = images_.begin(); it != images_.end();) {
    std::vector<Image>& images = it->second;
    std::erase_if(images, [&](const Image& image) { return image.used_ns < before_ns; });
    for (Image& image : images) image.space.Forget(before_ns);
    if (images.empty()) {
      images_.erase(it++);
    } else {
      ++it;
    }
  }
  finder_.Forget(before_ns - kCodeLingerNs);
}

}  // namespace perfd
