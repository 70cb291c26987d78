#include "daemon/runtime/jit_names.h"

#include <charconv>

#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/process/rooted.h"

namespace perfd {
namespace {

constexpr size_t kMostNameBytesInAll = 256 << 20;
constexpr size_t kMostAwaitedNames = 50'000;
constexpr int64_t kTellingCutStacks = 20;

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

Frame NamedFrame(std::string_view text, TableBuilder& builder) {
  const JitName name = SplitJitName(text);
  return {.function = builder.Add(name.function),
          .file = builder.Add(name.file),
          .line = name.line,
          .module = builder.Add(Module{builder.Add("[jit]"), {}, Naming::kFunctionsOnly}),
          .kind = FrameKind::kJit};
}

}  // namespace

// The map is named by the pid that the process knows itself by, in its own /tmp.
void JitNames::FindMap(JitProcess& process, const perfd_header& header) {
  const std::string status = ReadFile(fmt::format("/proc/{}/status", header.tid)).value_or("");
  const std::vector<uint32_t> pids = StatusNumbers(status, "NStgid:");
  if (pids.empty()) return;
  process.writer = {StatusNumbers(status, "Uid:"),
                    UnixNs() - MonotonicNs() + static_cast<int64_t>(header.process_start_ns)};
  process.map.emplace(JitFile::Format::kPerfMap, LocateUnder(OpenRoot(header.tid), "/tmp"),
                      fmt::format("perf-{}.map", pids.back()), process.writer);
}

// A process announces its jitdump file by mapping it as code.
void JitNames::ExamineFiles(JitProcess& process, const perfd_header& header, const Image& image) {
  for (const auto& [end, mapping] : image.space.current()) {
    const std::string& path = mapping.code->path;
    const std::string_view name = BaseName(path);
    if (name == "libjvm.so") process.engine = Engine::kJvm;
    if (name == "node" || name.starts_with("libnode.so")) process.engine = Engine::kNode;
    if (!process.dump && name.starts_with("jit-") && name.ends_with(".dump")) {
      process.dump.emplace(
          JitFile::Format::kJitDump,
          LocateUnder(OpenRoot(header.tid), path.substr(0, path.size() - name.size())),
          std::string(name), process.writer);
    }
  }
}

JitNames::JitProcess& JitNames::ProcessOf(const perfd_header& header, const Image& image) {
  std::unique_ptr<JitProcess>& process = processes_[header.pid];
  if (process == nullptr || process->start_stack != header.start_stack) {
    process = std::make_unique<JitProcess>();
    process->start_stack = header.start_stack;
    process->token = header.process_start_ns << 22 | header.pid;
    process->proc.reset(open(fmt::format("/proc/{}", header.pid).c_str(), O_PATH | O_CLOEXEC));
  }
  if (static_cast<int64_t>(header.time_ns) < process->refreshed_ns) return *process;
  if (!process->map) FindMap(*process, header);
  if (process->map && process->files_examined != image.space.files_added()) {
    process->files_examined = image.space.files_added();
    ExamineFiles(*process, header, image);
  }
  Refresh(*process);
  return *process;
}

void JitNames::Refresh(JitProcess& process) {
  process.refreshed_ns = MonotonicNs();
  for (std::optional<JitFile>* file : {&process.dump, &process.map}) {
    if (!*file || name_bytes_ > kMostNameBytesInAll) continue;
    const size_t before = (*file)->symbols().memory_bytes();
    (*file)->Refresh();
    name_bytes_ += std::max((*file)->symbols().memory_bytes(), before) - before;
  }
}

const std::string* JitNames::NameAt(JitProcess& process, uint64_t address, int64_t time_ns) {
  for (std::optional<JitFile>* file : {&process.dump, &process.map}) {
    if (const std::string* name = *file ? (*file)->symbols().Find(address, time_ns) : nullptr) {
      return name;
    }
  }
  return nullptr;
}

std::string JitNames::Advice(const JitProcess& process) {
  for (const std::optional<JitFile>* file : {&process.dump, &process.map}) {
    if (*file && !(*file)->problem().empty()) return (*file)->problem();
  }
  switch (process.engine) {
    case Engine::kNode:
      return "start node with --perf-basic-prof --interpreted-frames-native-stack";
    case Engine::kJvm:
      return "start java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
             "-XX:+DumpPerfMapAtExit, or with the first and run `jcmd PID Compiler.perfmap`";
    default:
      return "have the runtime write a perf map (/tmp/perf-PID.map) or a jitdump file";
  }
}

FrameId JitNames::FrameAt(const perfd_header& header, const Image& image, uint64_t address,
                          TableBuilder& builder) {
  JitProcess& process = ProcessOf(header, image);
  if (const std::string* name = NameAt(process, address, static_cast<int64_t>(header.time_ns))) {
    FrameId& id = named_[*name];
    if (id == FrameId{}) id = builder.Add(NamedFrame(*name, builder));
    return id;
  }
  if (process.unnamed == FrameId{}) {
    const Module module{builder.Add("[jit]"), {}, Naming::kNothing, builder.Add(Advice(process))};
    process.unnamed = builder.Add(Frame{.module = builder.Add(module), .kind = FrameKind::kJit});
  }
  if (process.engine != Engine::kJvm) return process.unnamed;
  if (process.awaiting_names.size() < kMostAwaitedNames) process.awaiting_names.insert(address);
  if (!process.awaiting_names.contains(address)) return process.unnamed;
  Frame frame = builder.tables()[process.unnamed];
  frame.awaits_name = builder.Add(JitAddress{process.token, address});
  return builder.Add(frame);
}

void JitNames::CountStack(const perfd_header& header, bool whole) {
  JitProcess& process = *processes_.at(header.pid);
  ++process.stacks;
  if (!whole) ++process.cut_stacks;
}

void JitNames::AddLateNames(JitProcess& process, TableBuilder& builder,
                            std::vector<LateName>& late_names) {
  if (process.awaiting_names.empty()) return;
  Refresh(process);
  if (!process.map || process.map->symbols().memory_bytes() == 0) return;
  absl::erase_if(process.awaiting_names, [&](uint64_t address) {
    const std::string* name = process.map->symbols().Find(address, 0);
    if (name == nullptr) return false;
    late_names.push_back(
        {builder.Add(JitAddress{process.token, address}), builder.Add(NamedFrame(*name, builder))});
    return true;
  });
}

void JitNames::Finish(TableBuilder& builder, std::vector<LateName>& late_names,
                      std::vector<std::string>& notices) {
  named_.clear();
  absl::erase_if(processes_, [](const auto& item) { return item.second->gone; });
  size_t name_bytes = 0;
  for (auto& [pid, process] : processes_) {
    process->gone = faccessat(process->proc.get(), "stat", F_OK, 0) != 0;
    process->unnamed = {};
    AddLateNames(*process, builder, late_names);
    for (std::optional<JitFile>* file : {&process->dump, &process->map}) {
      if (*file) name_bytes += (*file)->symbols().memory_bytes();
    }
    if (process->engine == Engine::kJvm && process->cut_stacks >= kTellingCutStacks &&
        process->cut_stacks > process->stacks / 10 &&
        !std::exchange(warned_of_frame_pointers_, true)) {
      notices.push_back(
          fmt::format("stacks of pid {} are cut in compiled Java code; start java with "
                      "-XX:+PreserveFramePointer",
                      pid));
    }
  }
  name_bytes_ = name_bytes;
}

}  // namespace perfd
