#include "daemon/runtime/live_processes.h"

#include <unistd.h>

#include <cstring>

#include <fmt/format.h>

#include "base/units.h"
#include "daemon/object/object_file.h"

namespace perfd {
namespace {

constexpr int64_t kFactsLastNs = 5 * kMinute;
constexpr int64_t kLateRecordsNs = 2 * kSecond;
constexpr size_t kMostProblems = 64;

bool Exists(uint32_t pid) { return access(fmt::format("/proc/{}", pid).c_str(), F_OK) == 0; }

}  // namespace

std::optional<uint64_t> LoadBias(const Mapping& mapping) {
  for (const LoadSegment& segment : mapping.code->file->segments()) {
    if (segment.executable && segment.offset < mapping.OffsetOf(mapping.end) &&
        mapping.file_offset < segment.offset + segment.size_bytes) {
      return mapping.start - mapping.file_offset + segment.offset - segment.address;
    }
  }
  return std::nullopt;
}

const Mapping* WidestMapping(const Image& image, uint64_t code_serial) {
  const Mapping* widest = nullptr;
  for (const auto& [end, mapping] : image.space.current()) {
    if (mapping.code->serial != code_serial) continue;
    if (widest == nullptr || end - mapping.start > widest->end - widest->start) widest = &mapping;
  }
  return widest;
}

LiveProcesses::Process LiveProcesses::NewProcess(const perfd_header& header, const Image& image,
                                                 const LiveRuntime& runtime) {
  const Mapping* mapping = WidestMapping(image, image.interpreter->code_serial);
  const std::optional<uint64_t> bias = mapping == nullptr ? std::nullopt : LoadBias(*mapping);
  if (!bias) return {};
  const auto pid = static_cast<int32_t>(header.pid);
  const std::string_view name(header.process_name,
                              strnlen(header.process_name, sizeof(header.process_name)));
  const Subject subject{fmt::format("memory {}", pid), ProcessSubject(pid, name).name};
  return {std::make_unique<Facts>(
              background_, Facts::Target{pid, header.start_stack, subject},
              runtime.NewReader(*image.interpreter, {*bias, mapping->code->file->segments()})),
          mapping->code->path};
}

Facts* LiveProcesses::Begin(const perfd_header& header, const Image& image) {
  const LiveRuntime* runtime = FindRuntime(image.interpreter->for_probes.runtime)->live();
  if (runtime == nullptr) return nullptr;
  const auto [found, is_new] = processes_.try_emplace({header.pid, header.start_stack});
  if (is_new) found->second = NewProcess(header, image, *runtime);
  Facts* facts = found->second.facts.get();
  if (facts == nullptr) return nullptr;
  facts->Begin(static_cast<int32_t>(header.tid), static_cast<int64_t>(header.time_ns));
  asking_.insert(facts);
  return facts;
}

void LiveProcesses::Send() {
  absl::erase_if(asking_, [](Facts* facts) { return !facts->Send(); });
}

void LiveProcesses::Trim(int64_t now_ns, std::vector<std::string>& notices) {
  absl::erase_if(processes_, [&](const auto& item) {
    const auto& [facts, path] = item.second;
    if (facts == nullptr) return true;
    if (!facts->problem().empty() && warned_.size() < kMostProblems &&
        warned_.insert(path).second) {
      notices.push_back(fmt::format("{} {}", path, facts->problem()));
    }
    facts->Trim(now_ns - (Exists(item.first.first) ? kFactsLastNs : kLateRecordsNs));
    if (facts->empty()) asking_.erase(facts.get());
    return facts->empty();
  });
}

}  // namespace perfd
