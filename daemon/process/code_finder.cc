#include "daemon/process/code_finder.h"

#include <fmt/format.h>

#include "base/units.h"
#include "daemon/object/object_file.h"

namespace perfd {

std::shared_ptr<Code> CodeFinder::Find(FileLead lead) {
  const MappedRange& range = lead.range;
  const bool anonymous = range.is_anonymous();
  std::string path(anonymous ? "[jit]" : range.file_path());
  Entry& entry = known_[{anonymous ? FileIdentity{} : range.identity, path}];
  entry.used_ns = MonotonicNs();
  if (const std::shared_ptr<Code>& code = entry.code) {
    if (Update(*code).progress != Progress::kDone) {
      openings_[code->serial].next = std::move(lead);
      return code;
    }
    if (code->anonymous || (code->file != nullptr && !code->file->Modified())) return code;
  }
  // Code that could not be opened has been named as such, so another try is other code.
  entry.code = std::make_shared<Code>(Code{std::move(path), nullptr, anonymous, ++last_serial_});
  if (!anonymous) Open(*entry.code, std::move(lead));
  return entry.code;
}

void CodeFinder::Open(const Code& code, FileLead lead) {
  const FileIdentity& identity = lead.range.identity;
  Subject subject{fmt::format("mapping {} {} {}", identity.device, identity.inode, code.path),
                  code.path};
  openings_[code.serial] = {background_.Run(
      std::move(subject), Lane::kOpening,
      [lead = std::move(lead)](ObjectStore& objects) { return OpenMappedFile(objects, lead); })};
}

Readiness CodeFinder::Update(Code& code) {
  Readiness readiness;
  for (auto it = openings_.find(code.serial);
       it != openings_.end() && readiness.Check(it->second.file);
       it = openings_.find(code.serial)) {
    code.file = it->second.file.result().file;
    code.anonymous = it->second.file.result().generated;
    std::optional<FileLead> next = std::move(it->second.next);
    openings_.erase(it);
    if (code.file == nullptr && !code.anonymous && next) Open(code, *std::move(next));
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
