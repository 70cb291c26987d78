#include "daemon/runtime/jit_names.h"

#include <fcntl.h>

#include <cstring>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"

namespace perfd {
namespace {

constexpr size_t kMostNameBytesInAll = 256 << 20;
constexpr size_t kMostAwaitedNames = 50'000;
constexpr int64_t kTellingCutStacks = 20;

Frame NamedFrame(std::string_view text, TableBuilder& builder) {
  const JitName name = SplitJitName(text);
  return {.function = builder.Add(name.function),
          .file = builder.Add(name.file),
          .line = name.line,
          .module = builder.Add(Module{builder.Add("[jit]"), {}, Naming::kFunctionsOnly}),
          .kind = FrameKind::kJit};
}

}  // namespace

// A process announces its jitdump file by mapping it as code.
void JitNames::ExamineFiles(JitProcess& process, const Image& image) {
  for (const auto& [end, mapping] : image.space.current()) {
    const std::string& path = mapping.code->path;
    const std::string_view name = BaseName(path);
    if (name == "libjvm.so") process.engine = Engine::kJvm;
    if (name == "node" || name.starts_with("libnode.so")) process.engine = Engine::kNode;
    if (process.lead.dump_path.empty() && name.starts_with("jit-") && name.ends_with(".dump")) {
      process.lead.dump_path = path;
      process.refreshed_ns = 0;
    }
  }
}

JitNames::JitProcess& JitNames::ProcessOf(const perfd_header& header) {
  std::unique_ptr<JitProcess>& process = processes_[header.pid];
  if (process != nullptr && process->start_stack == header.start_stack) return *process;
  const std::string_view name(header.process_name,
                              strnlen(header.process_name, sizeof(header.process_name)));
  process = std::make_unique<JitProcess>();
  process->start_stack = header.start_stack;
  process->token = header.process_start_ns << 22 | header.pid;
  process->proc.reset(open(fmt::format("/proc/{}", header.pid).c_str(), O_PATH | O_CLOEXEC));
  process->subject = {fmt::format("jit {}", header.pid),
                      fmt::format("the perf map or jitdump of {} (pid {})", name, header.pid)};
  process->lead.process_start_ns = static_cast<int64_t>(header.process_start_ns);
  return *process;
}

Readiness JitNames::Update(const perfd_header& header, const Image& image) {
  JitProcess& process = ProcessOf(header);
  process.lead.tid = header.tid;
  const size_t files = image.space.files_added();
  if (std::exchange(process.files_examined, files) != files) ExamineFiles(process, image);
  return Refresh(process, static_cast<int64_t>(header.time_ns));
}

Readiness JitNames::Refresh(JitProcess& process, int64_t time_ns) {
  Readiness readiness;
  if (process.refresh) {
    if (!readiness.Check(process.refresh)) return readiness;
    process.refresh = {};
    name_bytes_ -= std::exchange(process.name_bytes, process.sources->memory_bytes());
    name_bytes_ += process.name_bytes;
  }
  if (time_ns < process.refreshed_ns || name_bytes_ > kMostNameBytesInAll) return readiness;
  process.refreshed_ns = std::max(MonotonicNs(), time_ns + 1);
  process.refresh = background_.Run(process.subject, Lane::kRules,
                                    [sources = process.sources, lead = process.lead](ObjectStore&) {
                                      sources->Refresh(lead);
                                      return true;
                                    });
  return Refresh(process, time_ns);
}

std::string JitNames::Advice(const JitProcess& process) {
  if (process.refresh) return "its perf map or jitdump file did not answer in time";
  if (std::string problem = process.sources->problem(); !problem.empty()) return problem;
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

FrameId JitNames::FrameAt(const perfd_header& header, uint64_t address, TableBuilder& builder) {
  JitProcess& process = ProcessOf(header);
  const auto time_ns = static_cast<int64_t>(header.time_ns);
  if (const auto* name = process.refresh ? nullptr : process.sources->NameAt(address, time_ns)) {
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
  JitProcess& process = ProcessOf(header);
  ++process.stacks;
  if (!whole) ++process.cut_stacks;
}

Readiness JitNames::UpdateLateNames(int64_t time_ns) {
  Readiness readiness;
  for (auto& [pid, process] : processes_) {
    if (!process->awaiting_names.empty()) readiness.Add(Refresh(*process, time_ns));
  }
  return readiness;
}

void JitNames::AddLateNames(JitProcess& process, TableBuilder& builder,
                            std::vector<LateName>& late_names) {
  if (process.refresh || process.name_bytes == 0) return;
  absl::erase_if(process.awaiting_names, [&](uint64_t address) {
    const std::string* name = process.sources->MappedNameAt(address);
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
  name_bytes_ = 0;
  for (auto& [pid, process] : processes_) {
    process->gone = faccessat(process->proc.get(), "stat", F_OK, 0) != 0;
    process->unnamed = {};
    AddLateNames(*process, builder, late_names);
    name_bytes_ += process->name_bytes;
    if (process->engine == Engine::kJvm && process->cut_stacks >= kTellingCutStacks &&
        process->cut_stacks > process->stacks / 10 &&
        !std::exchange(warned_of_frame_pointers_, true)) {
      notices.push_back(
          fmt::format("stacks of pid {} are cut in compiled Java code; start java with "
                      "-XX:+PreserveFramePointer",
                      pid));
    }
  }
}

}  // namespace perfd
