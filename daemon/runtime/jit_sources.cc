#include "daemon/runtime/jit_sources.h"

#include <charconv>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/process/rooted.h"

namespace perfd {
namespace {

// The numbers on one line of /proc/PID/status.
std::vector<uint32_t> StatusNumbers(std::string_view status, std::string_view key) {
  std::vector<uint32_t> numbers;
  for (const std::string_view line : Split(status, '\n')) {
    if (!line.starts_with(key)) continue;
    for (const std::string_view word : Split(line.substr(key.size()), '\t')) {
      std::from_chars(word.begin(), word.end(), numbers.emplace_back());
    }
  }
  return numbers;
}

}  // namespace

// The map is named by the pid that the process knows itself by, in its own /tmp.
void JitSources::FindMap(const Lead& lead) {
  const std::string status = ReadFile(fmt::format("/proc/{}/status", lead.tid)).value_or("");
  const std::vector<uint32_t> pids = StatusNumbers(status, "NStgid:");
  if (pids.empty()) return;
  writer_ = {StatusNumbers(status, "Uid:"), UnixNs() - MonotonicNs() + lead.process_start_ns};
  map_.emplace(JitFile::Format::kPerfMap, LocateUnder(OpenRoot(lead.tid), "/tmp"),
               fmt::format("perf-{}.map", pids.back()), writer_);
}

void JitSources::Refresh(const Lead& lead) {
  if (!map_) FindMap(lead);
  if (!map_) return;
  if (const std::string& path = lead.dump_path; !dump_ && !path.empty()) {
    const std::string_view name = BaseName(path);
    dump_.emplace(JitFile::Format::kJitDump,
                  LocateUnder(OpenRoot(lead.tid), path.substr(0, path.size() - name.size())),
                  std::string(name), writer_);
  }
  if (dump_) dump_->Refresh();
  map_->Refresh();
}

const std::string* JitSources::NameAt(uint64_t address, int64_t time_ns) {
  const std::string* name = dump_ ? dump_->symbols().Find(address, time_ns) : nullptr;
  return name != nullptr ? name : MappedNameAt(address);
}

const std::string* JitSources::MappedNameAt(uint64_t address) {
  return map_ ? map_->symbols().Find(address, 0) : nullptr;
}

std::string JitSources::problem() const {
  if (dump_ && !dump_->problem().empty()) return dump_->problem();
  return map_ ? map_->problem() : "";
}

size_t JitSources::memory_bytes() {
  return (dump_ ? dump_->symbols().memory_bytes() : 0) +
         (map_ ? map_->symbols().memory_bytes() : 0);
}

}  // namespace perfd
