#include "tests/live/service/fixture.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "proto/stream.h"

namespace perfd::test {

Contents ContentsOf(const std::string& path) {
  Contents contents;
  const absl::StatusOr<UniqueFd> fd = Open(path);
  if (!fd.ok()) return contents;
  const auto add = [&](DecodedBatch& decoded) {
    const Tables& tables = decoded.tables;
    if (++contents.batches == 1) contents.begin_ns = decoded.batch.begin_ns;
    contents.end_ns = decoded.batch.end_ns;
    contents.origin = decoded.origin;
    for (const Sample& sample : decoded.batch.samples) {
      const Process& process = tables[tables[sample.thread].process];
      contents.process_ns[tables[process.name]] += sample.weight_ns;
      for (const auto& [key, value] : process.labels) {
        contents.labels.insert(tables[key] + "=" + tables[value]);
      }
    }
    return absl::OkStatus();
  };
  bool warned = false;
  contents.whole = ReadStream(fd->get(), add, [&](auto) { warned = true; }).ok() && !warned;
  return contents;
}

void ExpectRefusal(const Outcome& outcome, int status, const std::string& cause) {
  EXPECT_EQ(outcome.status, status) << outcome.err;
  EXPECT_THAT(outcome.err, testing::MatchesRegex("perfd(-ctl)?: [^\n]*" + cause + "[^\n]*\n"));
  EXPECT_THAT(outcome.err, testing::HasSubstr("; "));
}

int ProbeDescriptors(pid_t pid) {
  const std::string listing = RunProgram({"ls", "-l", "/proc/" + std::to_string(pid) + "/fd"}).out;
  return std::ranges::count_if(Split(listing, '\n'), [](std::string_view line) {
    return line.find("anon_inode:bpf") != std::string_view::npos || line.ends_with("[perf_event]");
  });
}

std::vector<pid_t> ChildrenOf(pid_t pid) {
  const std::string listing = RunProgram({"pgrep", "-P", std::to_string(pid)}).out;
  std::vector<pid_t> children;
  for (const std::string_view line : Split(listing, '\n')) {
    children.push_back(std::stoi(std::string(line)));
  }
  return children;
}

bool IsRunning(pid_t pid) {
  const absl::StatusOr<std::string> stat = ReadFile("/proc/" + std::to_string(pid) + "/stat");
  return stat.ok() && stat->find(") Z ") == std::string::npos;
}

// The socket's path is relative, since the directory's may be too long for one.
void ServiceTest::StartDaemon(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {Program("perfd"), "--socket", "socket"});
  daemon_ = std::make_unique<Subprocess>(flags, dir_.path());
  const auto listening = [&] { return daemon_->Err().find("is listening") != std::string::npos; };
  ASSERT_TRUE(Eventually([&] { return listening() || !IsRunning(daemon_->pid()); }));
  ASSERT_TRUE(listening()) << daemon_->Err();
}

std::vector<std::string> ServiceTest::CtlLine(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(),
                   {Program("perfd-ctl"), daemon_ ? "--socket=socket" : "--standalone"});
  return arguments;
}

Outcome ServiceTest::Run(const std::vector<std::string>& arguments) const {
  return RunProgram(CtlLine(arguments), dir_.path());
}

std::unique_ptr<Subprocess> ServiceTest::StartRecording(const std::string& file,
                                                        std::vector<std::string> flags) const {
  if (flags.empty()) flags = {"--pid", Sleeper()};
  flags.insert(flags.begin(), {"record", "-q", "-o", file});
  auto record = std::make_unique<Subprocess>(CtlLine(flags), dir_.path());
  EXPECT_TRUE(Eventually([&] { return ContentsOf(dir_ / file).batches > 0; })) << record->Err();
  return record;
}

// The programs are mounted under /tmp in a namespace of its own, as the build may be in a directory
// that only root can enter.
Outcome ServiceTest::RunAsNobody(std::vector<std::string> arguments,
                                 const std::string& groups) const {
  chmod(dir_.path().c_str(), 0777);
  arguments = CtlLine(std::move(arguments));
  arguments[0] = "/tmp/bin/perfd-ctl";
  arguments.insert(arguments.begin(),
                   {"unshare", "--mount", "sh", "-c", R"(mount --bind "$0" /tmp && exec "$@")",
                    BuildPath(""), "setpriv", "--reuid=65534", "--regid=65534",
                    groups.empty() ? "--clear-groups" : "--groups=" + groups});
  return RunProgram(arguments, dir_.path());
}

}  // namespace perfd::test
