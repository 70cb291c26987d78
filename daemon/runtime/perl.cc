// Perl 5.32, 5.36, 5.40 and 5.44, built with threads as distributions build it.

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "bpf/runtimes/perl_layout.h"
#include "daemon/runtime/runtime.h"

namespace perfd {
namespace {

// As tests/live/runtime/programs/perl_layout.c finds them in the headers of 5.36.
// clang-format off
constexpr perfd_perl_layout kPerlLayout = {
    .perl_op = 8, .perl_cop = 208, .perl_stack = 216, .perl_stack_info = 224,
    .info_contexts = 8, .info_previous = 16, .info_top = 32,
    .info_type = 44, .context_bytes = 104, .context_cop = 16, .context_return = 48,
    .context_cv = 72, .context_file = 64, .op_type = 32, .cop_line = 36, .cop_file = 48,
    .cop_sequence = 60, .cv_stash = 32, .cv_start = 40, .cv_xsub = 48, .cv_gv = 56,
    .cv_flags = 92, .cv_depth = 96, .gv_name = 32, .gv_stash = 40, .gp_cv = 16, .hv_name = 32,
    .hv_name_count = 60, .av_fill = 16,
};

// The operations that can take long by themselves, in runs that every version numbers in order.
constexpr size_t kSortRun = 4;
constexpr std::string_view kSlowOperations[] = {
  "backtick glob readline rcatline",
  "regcomp match qr subst substcont trans transr",
  "crypt",
  "unpack pack split",
  "sort",
  "open close pipe_op fileno umask binmode",
  "dbmopen dbmclose sselect select getc read enterwrite leavewrite prtf print say sysopen "
    "sysseek sysread syswrite eof tell seek truncate fcntl ioctl flock send recv socket "
    "sockpair bind connect listen accept shutdown gsockopt ssockopt getsockname getpeername "
    "lstat stat ftrread ftrwrite ftrexec fteread ftewrite fteexec ftis ftsize ftmtime ftatime "
    "ftctime ftrowned fteowned ftzero ftsock ftchr ftblk ftfile ftdir ftpipe ftsuid ftsgid "
    "ftsvtx ftlink fttty fttext ftbinary chdir chown chroot unlink chmod utime rename link "
    "symlink readlink mkdir rmdir open_dir readdir telldir seekdir rewinddir closedir fork wait "
    "waitpid system exec kill",
  "sleep shmget shmctl shmread shmwrite msgget msgctl msgsnd msgrcv semop semget semctl",
  "ghbyname ghbyaddr ghostent gnbyname gnbyaddr gnetent gpbyname gpbynumber gprotoent "
    "gsbyname gsbyport gservent shostent snetent sprotoent sservent ehostent enetent eprotoent "
    "eservent gpwnam gpwuid gpwent spwent epwent ggrnam ggrgid ggrent sgrent egrent getlogin "
    "syscall",
};

struct PerlVersion {
  uint16_t minor, perl_compiling, op_nextstate, op_entersub;
  std::array<uint16_t, std::size(kSlowOperations)> runs;  // the number of each one's first
};
constexpr PerlVersion kPerlVersions[] = {
  {32, 1952, 195, 184, {23, 29, 129, 154, 167, 223, 232, 330, 349}},
  {36, 1936, 195, 184, {23, 29, 129, 154, 167, 223, 232, 330, 349}},
  {40, 1720, 198, 187, {24, 30, 130, 156, 170, 226, 235, 333, 352}},
  {44, 1720, 202, 191, {24, 30, 131, 157, 171, 230, 239, 337, 356}},
};
// clang-format on

perfd_perl_layout LayoutOfPerl(const PerlVersion& version) {
  perfd_perl_layout layout = kPerlLayout;
  layout.perl_compiling = version.perl_compiling + (kOnArm64 ? 96 : 0);  // for its jmp_buf and stat
  layout.op_nextstate = version.op_nextstate;
  layout.op_dbstate = version.op_nextstate + 1;
  layout.op_entersub = version.op_entersub;
  layout.op_sort = version.runs[kSortRun];
  if (version.minor >= 36) return layout;
  for (auto* field : {&layout.perl_cop, &layout.perl_stack, &layout.perl_stack_info}) *field += 16;
  layout.hv_max = 24;
  layout.hv_name = 0;
  layout.hv_name_count = 28;
  return layout;
}

std::string_view BeforeNul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::string SubName(const perfd_code& raw, const CodeParts& parts) {
  const std::string_view name = BeforeNul(parts[PERFD_PART_NAME]);
  const std::string_view package = BeforeNul(parts[PERFD_PART_EXTRA]);
  if (name.empty()) return "";
  constexpr std::string_view kShared[] = {"__ANON__", "BEGIN", "UNITCHECK", "CHECK", "INIT", "END"};
  const bool by_line = raw.first_line != 0 && std::ranges::count(kShared, name) != 0;
  return fmt::format("{}{}{}{}", package, package.empty() ? "" : "::", name,
                     by_line ? fmt::format("@{}", raw.first_line) : "");
}

// The native frames of one sample.
class PerlFrames {
 public:
  // A call from C starts a loop over operations. To catch exceptions, an eval may go on in another
  // loop just inside that one.
  struct Loop {
    size_t innermost = 0;
    size_t outermost = 0;
  };

  PerlFrames(const Interpreter& perl, std::span<const NativeFrame> frames)
      : perl_(perl), frames_(frames) {}

  std::vector<Loop> Loops() const {
    const DefinedSymbol* function = perl_.Symbol("Perl_runops_standard");
    std::vector<Loop> loops;
    for (size_t i = 0; i < frames_.size(); ++i) {
      if (!IsIn(i, function)) continue;
      if (loops.empty() || i - loops.back().outermost > 2) loops.push_back({i, i});
      loops.back().outermost = i;
    }
    return loops;
  }

  // Rather than compiling it, ending it, or running a thread.
  bool RunMainProgram() const {
    const DefinedSymbol* function = perl_.Symbol("perl_run");
    for (size_t i = frames_.size(); i-- > 0;) {
      if (IsIn(i, function)) return true;
    }
    return false;
  }

  bool Calls(const Loop& loop, const ScriptCode& xs) const {
    if (loop.innermost < 2) return false;
    const DefinedSymbol* caller = perl_.Symbol("Perl_pp_entersub");  // not exported from 5.38
    if (caller != nullptr && !IsIn(loop.innermost - 1, caller)) return false;
    const Mapping& callee = *frames_[loop.innermost - 2].mapping;
    return xs.native_address >= callee.start && xs.native_address < callee.end;
  }

 private:
  bool IsIn(size_t index, const DefinedSymbol* function) const {
    return perl_.IsIn(frames_[index], function);
  }

  const Interpreter& perl_;
  std::span<const NativeFrame> frames_;
};

class Perl : public Runtime {
 public:
  Perl() {
    for (const PerlVersion& version : kPerlVersions) {
      for (size_t run = 0; run < version.runs.size(); ++run) {
        int32_t number = version.runs[run];
        for (const std::string_view name : Split(kSlowOperations[run], ' ')) {
          operations_[{version.minor, number++}].name = fmt::format("CORE:{}", name);
        }
      }
    }
  }

  FrameKind kind() const override { return FrameKind::kPerl; }
  std::string_view library() const override { return "libperl"; }
  std::vector<std::string> Symbols() const override {
    return {"Perl_runops_standard", "Perl_pp_entersub", "perl_run", "PL_version", "PL_thr_key"};
  }

  absl::StatusOr<perfd_interpreter> Recognise(const DefinedSymbols& symbols) const override {
    if (!symbols.contains("Perl_runops_standard")) return absl::NotFoundError("");
    const auto found = symbols.find("PL_version");
    const uint8_t version = found == symbols.end() ? 0 : found->second.first_bytes;
    const bool threads = symbols.contains("PL_thr_key");
    const auto* known = std::ranges::find(kPerlVersions, version, &PerlVersion::minor);
    if (known != std::end(kPerlVersions) && threads)
      return InterpreterOf(version, LayoutOfPerl(*known));
    return Unsupported(fmt::format("Perl 5.{}{}", version, threads ? "" : " without threads"),
                       "Perl 5.32, 5.36, 5.40 and 5.44, with threads");
  }

  ScriptCode Decode(const perfd_code& raw, const CodeParts& parts) const override {
    constexpr std::string_view kFormNames[] = {"", "", "(main)", "(require)", "(eval)", "(block)"};
    static_assert(std::size(kFormNames) == PERFD_CODE_BLOCK + 1);
    const std::string_view form = kFormNames[raw.form % std::size(kFormNames)];
    return {.name = form.empty() ? SubName(raw, parts) : std::string(form),
            .file = std::string(BeforeNul(parts[PERFD_PART_FILE])),
            .position_is_line = true,
            .native_address = raw.native_address};
  }

  // Entries from C and loops come in the same order.
  void Place(const Interpreter& interpreter, const MixedStack& stack) const override {
    const PerlFrames native(interpreter, stack.native);
    const std::vector<PerlFrames::Loop> loops = native.Loops();
    const auto is_entry = [](const ScriptFrame& it) { return it.raw.kind == PERFD_FRAME_ENTRY; };
    const size_t entries =
        std::ranges::count_if(stack.script, is_entry) - (native.RunMainProgram() ? 0 : 1);
    // A block that C code calls over and over keeps its context between the calls.
    bool idle = stack.whole && !loops.empty() && entries == loops.size() + 1;

    auto loop = loops.begin();
    for (ScriptFrame& frame : stack.script) {
      const bool running = !idle && loop != loops.end();
      if (running) frame.host = loop->outermost;
      if (is_entry(frame)) {
        if (running) ++loop;
        idle = false;
      } else if (frame.raw.kind == PERFD_FRAME_OPCODE) {
        const auto found = operations_.find({interpreter.for_probes.version, frame.raw.position});
        if (running && found != operations_.end()) frame.code = &found->second;
      } else if (frame.code->native_address != 0 ? !running || !native.Calls(*loop, *frame.code)
                                                 : idle) {
        frame.code = nullptr;
      }
    }
  }

 private:
  std::map<std::pair<uint16_t, int32_t>, ScriptCode> operations_;  // by version and number
};

}  // namespace

const Runtime& PerlRuntime() {
  static const Perl kPerl;
  return kPerl;
}

}  // namespace perfd
