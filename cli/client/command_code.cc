#include "cli/client/command_code.h"

#include <elf.h>

#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "cli/client/held_command.h"

namespace perfd {
namespace {

constexpr size_t kWordsExamined = 8;
constexpr size_t kMostFiles = 200;

bool IsExecutable(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

// As execvp finds it; empty unless it is a compiled program.
std::string FindCompiledProgram(const std::string& word) {
  const char* folders = word.find('/') == word.npos ? getenv("PATH") : ".";
  for (const std::string_view folder : Split(folders == nullptr ? "/bin:/usr/bin" : folders, ':')) {
    const std::filesystem::path path = std::filesystem::path(folder) / word;
    if (!IsExecutable(path)) continue;
    std::string magic(SELFMAG, 0);
    const absl::StatusOr<UniqueFd> file = Open(path);
    if (!file.ok() || !ReadSome(file->get(), magic).ok() || magic != ELFMAG) break;
    std::error_code ignored;
    return std::filesystem::canonical(path, ignored);
  }
  return "";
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

std::vector<std::string> CodeOfCommand(const std::vector<std::string>& arguments, bool libraries,
                                       Interrupts& interrupts) {
  std::vector<std::string> paths;
  for (size_t i = 0; i < std::min(arguments.size(), kWordsExamined); ++i) {
    const std::string path = FindCompiledProgram(arguments[i]);
    if (path.empty()) continue;
    paths.push_back(path);
    if (i == 0 && libraries) AddLibraries(path, interrupts, paths);
  }
  return paths;
}

}  // namespace perfd
