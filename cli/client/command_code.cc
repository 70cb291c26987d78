#include "cli/client/command_code.h"

#include <elf.h>
#include <linux/binfmts.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <optional>

#include "base/file.h"
#include "base/text.h"
#include "cli/client/held_command.h"

namespace perfd {
namespace {

constexpr size_t kWordsExamined = 8;
constexpr size_t kShellWordsExamined = 32;
constexpr size_t kMostFiles = 200;

bool IsExecutable(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

struct Executable {
  std::string path;
  std::string start;  // its first bytes

  bool is_compiled() const { return start.starts_with(ELFMAG); }
};

// As execvp finds it.
std::optional<Executable> FindExecutable(std::string_view word) {
  const char* folders = word.find('/') == word.npos ? getenv("PATH") : ".";
  for (const std::string_view folder : Split(folders == nullptr ? "/bin:/usr/bin" : folders, ':')) {
    const std::filesystem::path path = std::filesystem::path(folder) / word;
    if (!IsExecutable(path)) continue;
    std::string start(BINPRM_BUF_SIZE, 0);
    const absl::StatusOr<UniqueFd> file = Open(path);
    if (!file.ok() || !ReadSome(file->get(), start).ok()) break;
    std::error_code ignored;
    return Executable{std::filesystem::canonical(path, ignored), start};
  }
  return std::nullopt;
}

// Of the programs among the first words of a line of shell. A script stands for its `#!` line.
void AddProgramNames(std::string line, int depth, std::set<std::string>& names) {
  std::ranges::replace_if(
      line, [](char c) { return strchr("\t\r\n;&|()", c) != nullptr; }, ' ');
  size_t count = 0;
  for (const std::string_view word : Split(line, ' ')) {
    if (++count > kShellWordsExamined) return;
    const std::optional<Executable> found = FindExecutable(word);
    if (!found) continue;
    names.emplace(BaseName(found->path));
    if (depth > 0 && found->start.starts_with("#!")) {
      AddProgramNames(found->start.substr(2, found->start.find('\n') - 2), depth - 1, names);
    }
  }
}

// Each line is "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)".
void AddLibraries(const std::string& program, Interrupts& interrupts,
                  std::vector<std::string>& paths) {
  const UniqueFd listing(memfd_create("ldd", MFD_CLOEXEC));
  const auto ldd = HeldCommand::Fork({"ldd", program}, interrupts, [&] {
    dup2(listing.get(), STDOUT_FILENO);
    dup2(listing.get(), STDERR_FILENO);
  });
  if (!ldd.ok()) return;
  (*ldd)->Release();
  if ((*ldd)->Wait().status != 0) return;
  lseek(listing.get(), 0, SEEK_SET);
  const std::string text = ReadAll(listing.get()).value_or("");
  for (std::string_view line : Split(text, '\n')) {
    line = line.substr(0, line.rfind(" (0x"));
    const size_t arrow = line.find(" => ");
    std::error_code error;
    const auto path =
        std::filesystem::canonical(line.substr(arrow == line.npos ? 1 : arrow + 4), error);
    if (!error && paths.size() < kMostFiles) paths.push_back(path);
  }
}

}  // namespace

CommandCode CodeOfCommand(const std::vector<std::string>& arguments, Interrupts& interrupts) {
  CommandCode code;
  for (size_t i = 0; i < std::min(arguments.size(), kWordsExamined); ++i) {
    AddProgramNames(arguments[i], 1, code.names);
    const std::optional<Executable> found = FindExecutable(arguments[i]);
    if (!found || !found->is_compiled()) continue;
    code.programs.push_back(found->path);
    code.names.emplace(BaseName(found->path));
    if (i == 0) AddLibraries(found->path, interrupts, code.libraries);
  }
  for (const std::string& path : code.libraries) code.names.emplace(BaseName(path));
  return code;
}

}  // namespace perfd
