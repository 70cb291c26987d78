// Perl 5.36, built with threads as distributions build it.

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "bpf/runtimes/perl_layout.h"
#include "daemon/runtime/runtime.h"

namespace perfd {
namespace {

constexpr uint16_t kPerlVersion = 36;

// As tests/live/runtime/programs/perl_layout.c finds them in that version's headers.
// clang-format off
constexpr perfd_perl_layout kPerlLayout = {
    .perl_op = 8, .perl_cop = 208, .perl_stack = 216, .perl_stack_info = 224,
    .perl_compiling = 1936, .info_contexts = 8, .info_previous = 16, .info_top = 32,
    .info_type = 44, .context_bytes = 104, .context_cop = 16, .context_return = 48,
    .context_cv = 72, .context_file = 64, .op_type = 32, .cop_line = 36, .cop_file = 48,
    .cop_sequence = 60, .cv_stash = 32, .cv_start = 40, .cv_xsub = 48, .cv_gv = 56,
    .cv_flags = 92, .cv_depth = 96, .gv_name = 32, .gv_stash = 40, .gp_cv = 16, .hv_name = 32,
    .hv_name_count = 60, .av_fill = 16, .op_nextstate = 195, .op_dbstate = 196,
    .op_entersub = 184, .op_sort = 167,
};

// The operations that can take long by themselves: runs of names, by the number of the first.
constexpr std::pair<int32_t, std::string_view> kSlowOperations[] = {
  {23, "backtick glob readline rcatline"},
  {29, "regcomp match qr subst substcont trans transr"},
  {129, "crypt"},
  {154, "unpack pack split"},
  {167, "sort"},
  {223, "open close pipe_op fileno umask binmode"},
  {232,
   "dbmopen dbmclose sselect select getc read enterwrite leavewrite prtf print say sysopen "
   "sysseek sysread syswrite eof tell seek truncate fcntl ioctl flock send recv socket "
   "sockpair bind connect listen accept shutdown gsockopt ssockopt getsockname getpeername "
   "lstat stat ftrread ftrwrite ftrexec fteread ftewrite fteexec ftis ftsize ftmtime ftatime "
   "ftctime ftrowned fteowned ftzero ftsock ftchr ftblk ftfile ftdir ftpipe ftsuid ftsgid "
   "ftsvtx ftlink fttty fttext ftbinary chdir chown chroot unlink chmod utime rename link "
   "symlink readlink mkdir rmdir open_dir readdir telldir seekdir rewinddir closedir fork wait "
   "waitpid system exec kill"},
  {330,
   "sleep shmget shmctl shmread shmwrite msgget msgctl msgsnd msgrcv semop semget semctl"},
  {349,
   "ghbyname ghbyaddr ghostent gnbyname gnbyaddr gnetent gpbyname gpbynumber gprotoent "
   "gsbyname gsbyport gservent shostent snetent sprotoent sservent ehostent enetent eprotoent "
   "eservent gpwnam gpwuid gpwent spwent epwent ggrnam ggrgid ggrent sgrent egrent getlogin "
   "syscall"},
};
// clang-format on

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
    const DefinedSymbol* function = Symbol("Perl_runops_standard");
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
    const DefinedSymbol* function = Symbol("perl_run");
    for (size_t i = frames_.size(); i-- > 0;) {
      if (IsIn(i, function)) return true;
    }
    return false;
  }

  bool Calls(const Loop& loop, const ScriptCode& xs) const {
    if (loop.innermost < 2 || !IsIn(loop.innermost - 1, Symbol("Perl_pp_entersub"))) return false;
    const Mapping& callee = *frames_[loop.innermost - 2].mapping;
    return xs.native_address >= callee.start && xs.native_address < callee.end;
  }

 private:
  const DefinedSymbol* Symbol(std::string_view name) const {
    const auto found = perl_.symbols.find(name);
    return found == perl_.symbols.end() ? nullptr : &found->second;
  }

  bool IsIn(size_t index, const DefinedSymbol* function) const {
    const NativeFrame& frame = frames_[index];
    return function != nullptr && perl_.Holds(frame) &&
           frame.mapping->OffsetOf(frame.address) - function->offset < function->size_bytes;
  }

  const Interpreter& perl_;
  std::span<const NativeFrame> frames_;
};

class Perl : public Runtime {
 public:
  Perl() {
    for (auto [number, names] : kSlowOperations) {
      for (const std::string_view name : Split(names, ' ')) {
        operations_[number++].name = fmt::format("CORE:{}", name);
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
    if (version == kPerlVersion && threads) return InterpreterOf(version, kPerlLayout);
    return absl::UnimplementedError(fmt::format(
        "is Perl 5.{}{}, so its stacks have only native frames; perfd reads Perl 5.{} with threads",
        version, threads ? "" : " without threads", kPerlVersion));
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
        const auto found = operations_.find(frame.raw.position);
        if (running && found != operations_.end()) frame.code = &found->second;
      } else if (frame.code->native_address != 0 ? !running || !native.Calls(*loop, *frame.code)
                                                 : idle) {
        frame.code = nullptr;
      }
    }
  }

 private:
  std::map<int32_t, ScriptCode> operations_;
};

}  // namespace

const Runtime& PerlRuntime() {
  static const Perl kPerl;
  return kPerl;
}

}  // namespace perfd
