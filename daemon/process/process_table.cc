#include "daemon/process/process_table.h"

#include <array>
#include <climits>

#include <fmt/core.h>

#include "base/file.h"
#include "base/units.h"

namespace perfd {
namespace {

// Code outlives its processes by this much, so that a program run over and over is named once.
constexpr int64_t kCodeLingerNs = 20 * kSecond;

bool StillRuns(int32_t tid, uint64_t start_stack) {
  return ParseStartStack(ReadFile(fmt::format("/proc/{}/stat", tid)).value_or("")) == start_stack;
}

std::string ExecutableOf(int32_t tid) {
  std::array<char, PATH_MAX> path;
  const ssize_t size = readlink(fmt::format("/proc/{}/exe", tid).c_str(), path.data(), path.size());
  return {path.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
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
    AddRange(image, event.range, event.tid, event.time_ns);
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
      child.start_stack = parent.start_stack;
      child.known = parent.known;
    }
  }
  // An image that is not known takes no mappings, so the pid's earlier owner gets none of these.
  if (followed || images_.contains(event.pid)) images_[event.pid].push_back(std::move(child));
}

void ProcessTable::AddRange(Image& image, const MappedRange& range, int32_t tid, int64_t time_ns) {
  image.space.Add({range.start, range.end, range.file_offset,
                   finder_.Find(range, tid, image.parent_pid), time_ns});
}

Image& ProcessTable::Find(const Seen& seen) {
  Image& image = At(seen.pid, seen.time_ns);
  if (seen.start_stack == 0) return image;
  if (image.start_stack == 0) image.start_stack = seen.start_stack;
  if (image.known && image.start_stack == seen.start_stack) return image;

  // What was known before records were lost is better than nothing, unless an exec was missed.
  if (image.start_stack != seen.start_stack) image = {.from_ns = image.from_ns};
  image.used_ns = seen.time_ns;
  image.start_stack = seen.start_stack;
  image.parent_pid = seen.parent_pid;
  image.known = true;
  // A child that has gone without an exec had its parent's mappings.
  if (!ReadFromProc(image, seen.tid) && image.space.empty()) ReadFromProc(image, seen.parent_pid);
  return image;
}

bool ProcessTable::ReadFromProc(Image& image, int32_t tid) {
  if (!StillRuns(tid, image.start_stack)) return false;
  const std::string maps = ReadFile(fmt::format("/proc/{}/maps", tid)).value_or("");
  std::string executable = ExecutableOf(tid);
  if (maps.empty() || !StillRuns(tid, image.start_stack)) return false;
  image.executable = std::move(executable);
  image.space = {};
  for (const MappedRange& range : ParseMaps(maps)) AddRange(image, range, tid, 0);
  return true;
}

void ProcessTable::Forget(int64_t before_ns) {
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
