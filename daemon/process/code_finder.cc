#include "daemon/process/code_finder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "base/units.h"
#include "daemon/process/rooted.h"

namespace perfd {
namespace {

constexpr std::string_view kDeleted = " (deleted)";
constexpr std::string_view kVdso = "[vdso]";

bool IsAnonymous(std::string_view path) {
  return !path.starts_with('/') || path == "//anon" || path == "/dev/zero" ||
         path == "/anon_hugepage";
}

// A build id is checked by the store. The device is not compared: overlayfs and btrfs report one
// for a mapping and another for the file.
bool MayBeTheFile(const UniqueFd& fd, const FileIdentity& identity) {
  struct stat status {};
  return fd && (!identity.build_id.empty() ||
                (fstat(fd.get(), &status) == 0 && status.st_ino == identity.inode));
}

std::shared_ptr<ObjectFile> OpenMappedFile(ObjectStore& objects, const CodeFinder::Lead& lead,
                                           const std::string& path) {
  if (path == kVdso) return objects.Vdso();
  const MappedRange& range = lead.range;
  if (auto file = objects.Find(range.identity)) return file;

  // The process may have mapped something else there by now, so this is checked like any other.
  const std::string link =
      fmt::format("/proc/{}/map_files/{:x}-{:x}", lead.tid, range.start, range.end);
  UniqueFd mapped = ReopenRegular(UniqueFd(open(link.c_str(), O_PATH | O_CLOEXEC)));
  for (const int32_t pid : {lead.tid, lead.relative_pid, getpid()}) {
    const UniqueFd root = OpenRoot(pid);
    const auto adopt = [&](UniqueFd fd) -> std::shared_ptr<ObjectFile> {
      if (!MayBeTheFile(fd, range.identity)) return nullptr;
      return objects.Add(range.identity, std::move(fd), path, root.get());
    };
    if (auto file = adopt(std::exchange(mapped, {}))) return file;
    if (auto file = adopt(OpenRegularUnder(root, path))) return file;
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<Code> CodeFinder::Find(const MappedRange& range, int32_t tid,
                                       int32_t relative_pid) {
  std::string path = range.path;
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  const bool vdso = path == kVdso;
  const bool anonymous = !vdso && IsAnonymous(path);
  if (anonymous) path = "[jit]";

  Entry& entry = known_[{vdso || anonymous ? FileIdentity{} : range.identity, path}];
  entry.used_ns = MonotonicNs();
  if (entry.code != nullptr) {
    if (Update(*entry.code).progress != Progress::kDone) {
      openings_[entry.code->serial].next = {range, tid, relative_pid};
      return entry.code;
    }
    if (anonymous || entry.code->file != nullptr) return entry.code;
  }
  // Code that could not be opened has been named as such, so another try is other code.
  entry.code = std::make_shared<Code>(
      Code{std::move(path), range.identity.build_id, nullptr, anonymous, ++last_serial_});
  if (!anonymous) Open(*entry.code, {range, tid, relative_pid});
  return entry.code;
}

void CodeFinder::Open(const Code& code, Lead lead) {
  const FileIdentity& identity = lead.range.identity;
  Subject subject{fmt::format("mapping {} {} {} {}", identity.build_id, identity.device,
                              identity.inode, code.path),
                  code.path};
  openings_[code.serial] = {
      background_.Run(std::move(subject), Lane::kOpening,
                      [lead = std::move(lead), path = code.path](ObjectStore& objects) {
                        return OpenMappedFile(objects, lead, path);
                      })};
}

Readiness CodeFinder::Update(Code& code) {
  Readiness readiness;
  for (auto it = openings_.find(code.serial);
       it != openings_.end() && readiness.Check(it->second.file);
       it = openings_.find(code.serial)) {
    code.file = it->second.file.result();
    std::optional<Lead> next = std::move(it->second.next);
    openings_.erase(it);
    if (code.file == nullptr && next) Open(code, *std::move(next));
  }
  return readiness;
}

void CodeFinder::Forget(int64_t before_ns) {
  std::erase_if(known_, [&](const auto& item) {
    const Entry& entry = item.second;
    if (entry.used_ns >= before_ns || entry.code.use_count() != 1) return false;
    openings_.erase(entry.code->serial);
    return true;
  });
}

}  // namespace perfd
