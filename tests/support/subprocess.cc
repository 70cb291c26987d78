#include "tests/support/subprocess.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>

#include "base/file.h"
#include "base/units.h"
#include "tests/support/paths.h"

namespace perfd::test {
namespace {

std::string Contents(const UniqueFd& fd) {
  return ReadFile("/proc/self/fd/" + std::to_string(fd.get()), size_t{2} << 30).value();
}

UniqueFd NewOutput() {
  UniqueFd fd(memfd_create("output", MFD_CLOEXEC));
  fcntl(fd.get(), F_SETFL, O_APPEND);
  return fd;
}

}  // namespace

Subprocess::Subprocess(const std::vector<std::string>& arguments, const std::string& directory)
    : out_(NewOutput()), err_(NewOutput()) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  pid_ = fork();
  if (pid_ < 0) std::abort();
  if (pid_ > 0) return;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGINT, SIG_DFL);  // a shell ignores it in background jobs
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(out_.get(), STDOUT_FILENO);
  dup2(err_.get(), STDERR_FILENO);
  if (directory.empty() || chdir(directory.c_str()) == 0) execvp(argv[0], argv.data());
  perror(argv[0]);
  _exit(127);
}

Subprocess::~Subprocess() {
  if (reaped_) return;
  kill(-pid_, SIGKILL);
  Signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Subprocess::Signal(int signal) const {
  if (!reaped_) kill(pid_, signal);
}

std::string Subprocess::Out() const { return Contents(out_); }
std::string Subprocess::Err() const { return Contents(err_); }

Outcome Subprocess::Wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  reaped_ = true;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), Out(), Err()};
}

Outcome RunProgram(const std::vector<std::string>& arguments, const std::string& directory) {
  return Subprocess(arguments, directory).Wait();
}

Outcome Ctl(std::vector<std::string> arguments, const std::string& directory) {
  arguments.insert(arguments.begin(), Program("perfd-ctl"));
  return RunProgram(arguments, directory);
}

bool Eventually(const std::function<bool()>& condition, int seconds) {
  const int64_t deadline_ns = MonotonicNs() + seconds * kSecond;
  while (!condition()) {
    if (MonotonicNs() > deadline_ns) return false;
    usleep(20'000);
  }
  return true;
}

}  // namespace perfd::test
