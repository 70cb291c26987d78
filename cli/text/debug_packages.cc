#include "cli/text/debug_packages.h"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "object/client/advice.h"
#include "object/client/debug_files.h"
#include "object/client/helper_process.h"

namespace perfd {
namespace {

constexpr uint32_t kBuildIdCpuLimitS = 2;

// What the program prints, whatever its status. With no environment, it translates nothing.
absl::StatusOr<std::string> OutputOfProgram(std::vector<std::string> words) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoError("cannot make a pipe");
  UniqueFd ours(ends[0]);
  UniqueFd theirs(ends[1]);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, theirs.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  char* const environment[] = {nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, arguments[0], &files, nullptr, arguments.data(), environment);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return ErrnoError("cannot run " + words[0], error);
  theirs.reset();
  absl::StatusOr<std::string> output = ReadAll(ours.get());
  ours.reset();
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return output;
}

// dpkg-query takes patterns.
std::string PatternOfExactly(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

// With /usr merged, a package may list /usr/lib/x as /lib/x, or the reverse.
std::string OtherSpelling(const std::string& path) {
  return path.starts_with("/usr/") ? path.substr(4) : "/usr" + path;
}

std::string DebugPackageOf(const std::string& package) {
  if (package == "libc6") return "libc6-dbg";
  if (const size_t python = package.find("python3."); python != std::string::npos) {
    return package.substr(0, package.find('-', python)) + "-dbg";
  }
  return package + "-dbgsym";
}

// Any other advice is about a damaged file, or names its package already, as version 1's does.
bool LacksOnlyItsPackage(const AdvisedModule& module) {
  return module.naming != Naming::kLines && IsSystemPath(module.path) &&
         module.advice == AdviceFor(module.naming, module.path);
}

bool IsSameBuildHere(const AdvisedModule& module, HelperProcess& helper, uint64_t key) {
  const UniqueFd fd = IsBuildId(module.build_id) ? OpenElf(module.path) : UniqueFd();
  if (!fd) return false;
  const auto described = helper.Ask({.key = key, .fd = fd.get()}, DescribeRequest{});
  return described.ok() && described->build_id == module.build_id;
}

}  // namespace

std::map<std::string, std::string> PackagesThatList(std::span<const std::string> paths) {
  std::map<std::string, std::string> packages;
  std::vector<std::string> command = {"dpkg-query", "--search", "--"};
  const size_t first_pattern = command.size();
  for (const std::string& path : paths) {
    // Anything else would be searched for as a part of a name.
    if (path.starts_with('/')) command.push_back(PatternOfExactly(path));
  }
  if (command.size() == first_pattern) return packages;
  // "libc6:amd64: /lib/x". Several owners, or a note of a diversion, have spaces before the path.
  const std::string output = OutputOfProgram(std::move(command)).value_or("");
  for (const std::string_view line : Split(output, '\n')) {
    const size_t space = line.find(' ');
    const std::string_view path = line.substr(space + 1);
    if (std::ranges::find(paths, path) != paths.end()) {
      packages.emplace(path, line.substr(0, line.find(':')));
    }
  }
  return packages;
}

std::vector<std::string> AdviceToPrint(std::span<const AdvisedModule> modules,
                                       const std::string& helper_program) {
  HelperProcess helper(helper_program.empty() ? FindHelperProgram().value_or("") : helper_program,
                       kBuildIdCpuLimitS);
  std::vector<std::string> advice;
  std::vector<size_t> installed;
  std::vector<std::string> paths;
  for (size_t i = 0; i < modules.size(); ++i) {
    advice.push_back(modules[i].advice);
    if (!LacksOnlyItsPackage(modules[i]) || !IsSameBuildHere(modules[i], helper, i + 1)) continue;
    installed.push_back(i);
    paths.insert(paths.end(), {modules[i].path, OtherSpelling(modules[i].path)});
  }
  const std::map<std::string, std::string> packages = PackagesThatList(paths);
  for (const size_t i : installed) {
    auto package = packages.find(modules[i].path);
    if (package == packages.end()) package = packages.find(OtherSpelling(modules[i].path));
    if (package == packages.end()) continue;
    advice[i] = AdviceToInstall(modules[i].naming, DebugPackageOf(package->second));
  }
  return advice;
}

std::vector<std::string> AdviceToPrint(const Tables& tables, std::span<const ModuleId> modules,
                                       const std::string& helper_program) {
  std::vector<AdvisedModule> advised;
  for (const ModuleId id : modules) {
    const Module& row = tables[id];
    advised.push_back({tables[row.path], tables[row.build_id], row.naming, tables[row.advice]});
  }
  return AdviceToPrint(advised, helper_program);
}

}  // namespace perfd
