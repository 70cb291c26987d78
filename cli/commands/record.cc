#include <poll.h>

#include <set>

#include "base/file.h"
#include "base/units.h"
#include "cli/client/capture.h"
#include "cli/client/command_code.h"
#include "cli/client/progress.h"
#include "cli/client/recording_file.h"
#include "cli/client/sudo_caller.h"
#include "cli/commands/capture_flags.h"
#include "cli/commands/commands.h"
#include "cli/query/copy.h"
#include "cli/source/history.h"
#include "proto/control.pb.h"

namespace perfd {
namespace {

// Runs share a capture, which takes long to start. Each is a process that waits for its turn.
constexpr int64_t kRunsInOneCapture = 50;

// Writes a stream to its file, and keeps the user informed.
class Recorder {
 public:
  Recorder(RecordingFile& file, bool quiet, bool beside_command)
      : file_(file), quiet_(quiet), progress_(beside_command) {}

  void Tell(const std::string& message) {
    progress_.Erase();
    if (!quiet_) Say(message);
  }

  CaptureSink Sink(const std::string& greeting) {
    const StreamSink count =
        DecodeBatches([this](DecodedBatch& next) { return Count(next.batch); });
    const auto write = [this, count](std::string_view bytes) {
      PERFD_TRY(file_.Append(bytes));
      return count(bytes);
    };
    const auto start = [this, greeting] {
      started_ns_ = MonotonicNs();
      PERFD_TRY(file_.Publish());
      if (!greeting.empty()) Tell(greeting);
      return absl::OkStatus();
    };
    const auto draw = [this] {
      if (!quiet_) progress_.Draw(MonotonicNs() - started_ns_);
      return true;
    };
    return {write, start, draw};
  }

  void Summarize(const std::string& path) {
    Tell("wrote " + path + " (" + FormatSize(file_.size_bytes()) + ") · " +
         FormatDuration(progress_.covered_ns()) + " · " + progress_.Summary());
  }

 private:
  absl::Status Count(const Batch& batch) {
    progress_.Add(batch);
    for (const std::string& notice : batch.notices) {
      if (!notices_.insert(notice).second) continue;
      progress_.Erase();
      Warn(notice);
    }
    return absl::OkStatus();
  }

  RecordingFile& file_;
  const bool quiet_;
  Progress progress_;
  int64_t started_ns_ = 0;
  std::set<std::string> notices_;
};

class RecordCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    DeclareScopeFlags(flags, &request_);
    const auto set_duration = [this](const std::string& text) -> absl::Status {
      PERFD_ASSIGN(const int64_t duration_ns, ParseDuration(text));
      request_.set_duration_ns(duration_ns);
      return duration_ns > 0 ? absl::OkStatus() : absl::InvalidArgumentError("must be more than 0");
    };
    flags.One("-d,--duration", "DURATION", set_duration, "Stop after this long (500ms, 10s, 5m)");
    flags.Text("-o,--output", "FILE", &output_,
               "Where to write (default: perfd.data); an earlier file becomes FILE.old");
    flags.One(
        "--since", "TIME", TimeInto(slice_.since),
        "Save the daemon's history from this time (10m, 03:10, a date), instead of capturing");
    flags.One("--until", "TIME", TimeInto(slice_.until), "Up to this time (default: now)");
    DeclareSamplingFlags(flags, &request_);
    DeclareEventFlag(flags, &request_);
    DeclareOperationFlags(flags, &request_);
    flags.Integer("--repeat", "N", &repeat_, 1, INT32_MAX,
                  "Run the command this many times; each run is an operation");
    flags.Switch("--as-caller", &as_caller_,
                 "Under sudo, run the command as the user who ran sudo, and give them the file");
    flags.Switch("--no-marks", &no_marks_, "Ignore the program's marks of <perfd/span.h>");
    flags.Switch(
        "--no-arguments", [this](bool off) { request_.set_no_arguments(off); },
        "Keep no command lines, which can hold secrets");
    flags.Texts("--debug-dir", "DIR", &debug_dirs_,
                "Look for debug files here too, with a private daemon; may be repeated");
    flags.Switch("-q,--quiet", &quiet_, "Print only warnings and errors");
    flags.Footer(
        "To record a command, put it last: perfd-ctl record -- COMMAND...\n"
        "The exit status is then the command's, or 125 if perfd failed.");
  }

  bool TakesProgram() const override { return true; }
  int FailureStatus(const Invocation& invocation) const override {
    return invocation.program.empty() ? kExitFailure : kExitProfilerFailed;
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    if (slice_.since.has_value()) return SaveHistory(invocation);
    PERFD_TRY(CheckUsage(invocation));
    request_.set_marks(!no_marks_);
    if (as_caller_) {
      PERFD_ASSIGN(caller_, SudoCaller::Find());
    }
    Interrupts interrupts;
    PERFD_ASSIGN(const auto file, RecordingFile::Create(output_));
    if (caller_) file->GiveTo(caller_->uid, caller_->gid);
    PERFD_ASSIGN(const auto daemon,
                 Daemon::Reach({invocation.socket, invocation.standalone, debug_dirs_}));
    Recorder recorder(*file, quiet_, !invocation.program.empty());
    if (!invocation.program.empty()) {
      return RecordProgram(*daemon, invocation.program, interrupts, recorder);
    }
    const std::string greeting = request_.duration_ns() > 0
                                     ? "recording for " + FormatDuration(request_.duration_ns())
                                     : "recording; press Ctrl-C to stop";
    PERFD_TRY(Capture(*daemon, request_, interrupts, recorder.Sink(greeting)));
    recorder.Summarize(output_);
    return 0;
  }

 private:
  absl::Status CheckUsage(const Invocation& invocation) const {
    if (slice_.until.has_value()) return absl::InvalidArgumentError("--until needs --since");
    if (CountScopes(request_) + (invocation.program.empty() ? 0 : 1) != 1) {
      return absl::InvalidArgumentError(
          "say what to record, with exactly one of --pid, --cgroup, --all and `-- COMMAND`");
    }
    if (repeat_ > 0 && (invocation.program.empty() || request_.duration_ns() > 0)) {
      return absl::InvalidArgumentError("--repeat needs `-- COMMAND`, and goes without -d");
    }
    if (output_ == "-" && !invocation.program.empty()) {
      return absl::InvalidArgumentError("the command keeps standard output; give -o a file");
    }
    for (const std::string& directory : debug_dirs_) {
      PERFD_TRY(WithContext(Open(directory, O_PATH | O_DIRECTORY).status(), "--debug-dir"));
    }
    return absl::OkStatus();
  }

  // --pid and --cgroup narrow the slice.
  absl::StatusOr<int> SaveHistory(const Invocation& invocation) {
    slice_.pids.assign(request_.pids().begin(), request_.pids().end());
    if (!request_.cgroup().empty()) slice_.cgroups = {request_.cgroup()};
    request_.clear_pids();
    request_.clear_cgroup();
    request_.clear_all();
    if (!AsksForHistory(slice_) || !invocation.program.empty() || request_.ByteSizeLong() > 0 ||
        repeat_ > 0 || as_caller_) {
      return absl::InvalidArgumentError(
          "--since takes an age or a time, and goes only with --until, --pid, --cgroup and -o");
    }
    PERFD_ASSIGN(const Source history,
                 HistorySource({invocation.socket, invocation.standalone}, slice_));
    Interrupts interrupts;
    PERFD_ASSIGN(const auto file, RecordingFile::Create(output_));
    const auto append = [&](std::string_view bytes) {
      return interrupts.Take() ? absl::CancelledError("interrupted, so the slice is cut short")
                               : file->Append(bytes);
    };
    PERFD_ASSIGN(const Copied copied, CopySelection(history, slice_, append));
    for (const std::string& warning : copied.warnings) Warn(warning);
    Recorder(*file, quiet_, false)
        .Tell("wrote " + output_ + " (" + FormatSize(file->size_bytes()) + ") · " +
              FormatTime(copied.extent.begin_ns) + " to " + FormatTime(copied.extent.end_ns));
    return 0;
  }

  void Expect(const CommandCode& code) {
    for (const std::string& name : code.names) request_.add_expected_names(name);
    for (const std::string& path : code.programs) request_.add_expected_files(path);
    if (request_.span_functions().empty() && request_.counted_functions().empty()) return;
    for (const std::string& path : code.libraries) request_.add_expected_files(path);
  }

  // The status is that of the last run that failed.
  absl::StatusOr<int> RecordProgram(const Daemon& daemon, const std::vector<std::string>& program,
                                    Interrupts& interrupts, Recorder& recorder) {
    request_.set_runs(repeat_ > 0);
    Expect(CodeOfCommand(program, interrupts));
    int status = 0;
    int64_t left = std::max<int64_t>(repeat_, 1);
    do {
      PERFD_ASSIGN(
          const CommandExit exit,
          RecordRuns(daemon, program, std::min(left, kRunsInOneCapture), interrupts, recorder));
      if (!exit.exec_error.ok()) {
        Say(Message(exit.exec_error));
        return exit.status;
      }
      if (exit.status != 0) status = exit.status;
      left -= kRunsInOneCapture;
    } while (left > 0 && !interrupts.seen());
    recorder.Summarize(output_);
    return status;
  }

  absl::StatusOr<CommandExit> RecordRuns(const Daemon& daemon,
                                         const std::vector<std::string>& program, int64_t count,
                                         Interrupts& interrupts, Recorder& recorder) const {
    std::vector<std::unique_ptr<HeldCommand>> owned(count);
    std::vector<HeldCommand*> runs;
    for (std::unique_ptr<HeldCommand>& run : owned) {
      PERFD_ASSIGN(run, HeldCommand::Fork(program, interrupts, [this] {
                     if (caller_) caller_->Become();
                   }));
      runs.push_back(run.get());
    }
    const absl::Status captured =
        CaptureCommands(daemon, request_, runs, interrupts, recorder.Sink(""));
    std::erase_if(runs, [](const HeldCommand* run) { return !run->released(); });
    if (runs.empty()) {
      return captured.ok() ? absl::InternalError("the daemon never began to sample") : captured;
    }
    pollfd exited = {runs.back()->exit_fd(), POLLIN};
    if (exited.fd >= 0 && poll(&exited, 1, 200) == 0 && !interrupts.seen()) {
      recorder.Tell(std::string(captured.ok() ? "the recording is complete" : "recording failed") +
                    "; waiting for the command to exit");
    }
    CommandExit outcome;
    for (HeldCommand* run : runs) {
      if (run->Wait().status != 0) outcome = run->Wait();
    }
    PERFD_TRY(captured);
    return outcome;
  }

  pb::CaptureRequest request_;
  Filters slice_;  // of history
  std::string output_ = "perfd.data";
  std::vector<std::string> debug_dirs_;
  int64_t repeat_ = 0;
  bool as_caller_ = false;
  std::optional<SudoCaller> caller_;
  bool no_marks_ = false;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeRecord() { return std::make_unique<RecordCommand>(); }

}  // namespace perfd
