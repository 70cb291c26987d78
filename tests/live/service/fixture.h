#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "proto/model.h"
#include "tests/support/live.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace perfd::test {

// What a recording holds, in brief.
struct Contents {
  bool whole = false;  // it reads without a warning
  int batches = 0;
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  Origin origin;
  std::map<std::string, int64_t> process_ns;  // by name
  std::set<std::string> labels;               // KEY=VALUE
};
Contents ContentsOf(const std::string& path);

// Failed with this status, and said this on one line that goes on to a remedy.
void ExpectRefusal(const Outcome& outcome, int status, const std::string& cause);

// How many BPF objects and perf events the process has open.
int ProbeDescriptors(pid_t pid);
std::vector<pid_t> ChildrenOf(pid_t pid);
bool IsRunning(pid_t pid);

// Each test has a directory to work in, a sleeping process to look at, and a daemon if it asks.
class ServiceTest : public LiveTest {
 protected:
  // Returns once it is listening.
  void StartDaemon(std::vector<std::string> flags = {});
  // perfd-ctl's command line, for the test's daemon if it has one, and else for a private one.
  std::vector<std::string> CtlLine(std::vector<std::string> arguments) const;
  Outcome Run(const std::vector<std::string>& arguments) const;
  // Returns once the file holds a batch.
  std::unique_ptr<Subprocess> StartRecording(const std::string& file,
                                             std::vector<std::string> flags = {}) const;
  // Runs perfd-ctl as nobody, in these groups besides.
  Outcome RunAsNobody(std::vector<std::string> arguments, const std::string& groups = "") const;
  std::string Sleeper() const { return std::to_string(sleeper_.pid()); }

  TempDir dir_;
  Subprocess sleeper_{{"sleep", "1000"}};
  std::unique_ptr<Subprocess> daemon_;
};

}  // namespace perfd::test
