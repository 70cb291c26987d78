#include "tests/live/support/recording.h"

#include <gtest/gtest.h>

#include <sstream>
#include <stdexcept>

#include "base/file.h"
#include "fold/fold.h"
#include "tests/support/paths.h"

namespace perfd::test {

std::vector<std::string> SampleView::FunctionsOf(StackId stack) const {
  std::vector<std::string> names;
  for (const FrameId frame : tables.FramesOf(stack))
    names.push_back(tables[tables[frame].function]);
  return names;
}

const Frame* SampleView::FindIn(StackId stack, std::string_view part) const {
  for (; stack != StackId{}; stack = tables[stack].callers) {
    const Frame& frame = tables[tables[stack].frame];
    if (tables[frame.function].find(part) != std::string::npos) return &frame;
  }
  return nullptr;
}

std::vector<SampleView> Recording::Samples(const SampleTest& wanted) const {
  const Tables& tables = profile.tables();
  std::vector<SampleView> views;
  for (const Sample& sample : profile.samples) {
    const Thread& thread = tables[sample.thread];
    const SampleView view{tables, sample, tables[sample.site], thread, tables[thread.process]};
    if (!wanted || wanted(view)) views.push_back(view);
  }
  return views;
}

int64_t Recording::WeightNs(const SampleTest& wanted) const {
  int64_t total_ns = 0;
  for (const SampleView& view : Samples(wanted)) total_ns += view.sample.weight_ns;
  return total_ns;
}

double Recording::WholeFraction(const SampleTest& wanted) const {
  double with_stack = 0;
  double whole = 0;
  for (const SampleView& view : Samples(wanted)) {
    with_stack += view.site.cut != Cut::kUnsampled;
    whole += view.site.cut == Cut::kNone;
  }
  return with_stack == 0 ? 0 : whole / with_stack;
}

Ledger Recording::LedgerOf(int32_t tid) const {
  TotalLedger sum;
  for (const TotalLedger& ledger : profile.ledgers) {
    if (tid == 0 || profile.tables()[ledger.thread].tid == tid) Accumulate(sum, ledger);
  }
  std::vector<Ledger> rows;
  AppendLedger(sum, rows);
  return rows.front();
}

std::map<std::string, int64_t> Recording::Clocks() const {
  std::map<std::string, int64_t> clocks;
  std::istringstream lines(outcome.out);
  std::string name;
  for (int64_t value = 0; lines >> name >> value;) clocks[name] += value;
  return clocks;
}

Recording Load(const std::string& path, Outcome outcome) {
  Fold fold({.keep_samples = true});
  const absl::StatusOr<UniqueFd> file = Open(path);
  absl::Status status = file.status();
  if (status.ok()) {
    status = ReadStream(
        file->get(),
        [&](DecodedBatch& batch) {
          fold.Add(batch);
          return absl::OkStatus();
        },
        [](std::string_view warning) { throw std::runtime_error(std::string(warning)); });
  }
  if (!status.ok()) throw std::runtime_error(status.ToString() + "\n" + outcome.err);
  return {{std::move(fold).Finish()}, std::move(outcome)};
}

Recording Record(const std::vector<std::string>& arguments) {
  const TempDir directory;
  const std::string path = directory / "perfd.data";
  std::vector<std::string> command = {"record", "--standalone", "--max-overhead",
                                      "100",    "-o",           path};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return Load(path, Ctl(command));
}

Recording RecordContinuously(const std::string& mode, int64_t number,
                             std::vector<std::string> flags, const std::string& workload) {
  const TempDir directory;
  const Subprocess parent(
      {"sh", "-c", R"(mkfifo start; read _ <start; "$@"; echo ended 1; exec sleep 1000)", "sh",
       Workload(workload), mode, std::to_string(number)},
      directory.path());
  flags.insert(flags.begin(), {Program("perfd"), "--socket", "socket", "--state-dir", "state",
                               "--continuous", "--scope-pid", std::to_string(parent.pid())});
  const Subprocess daemon(flags, directory.path());
  const auto save = [&] {
    return Ctl({"--socket=socket", "record", "--since", "10m", "-o", "history"}, directory.path());
  };
  // It has some history once it is capturing.
  EXPECT_TRUE(Eventually([&] { return save().status == 0; })) << daemon.Err();
  EXPECT_TRUE(WriteFile(directory / "start", "\n").ok());
  EXPECT_TRUE(Eventually([&] { return parent.Out().ends_with("ended 1\n"); }, 300));
  Outcome outcome = save();
  outcome.out = parent.Out();
  return Load(directory / "history", outcome);
}

}  // namespace perfd::test
