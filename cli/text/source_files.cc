#include "cli/text/source_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "base/utf8.h"
#include "proto/tables.h"

namespace perfd {
namespace {

std::vector<std::string> SourceLines(std::string_view text) {
  constexpr size_t kTabColumns = 4;
  text = WithoutByteOrderMark(text);
  std::vector<std::string> lines(1);
  for (const char c : ValidUtf8(text)) {
    std::string& line = lines.back();
    if (c == '\n') {
      lines.emplace_back();
    } else if (c == '\t') {
      line.append(kTabColumns - line.size() % kTabColumns, ' ');
    } else if (c != '\r') {
      line += c;
    }
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::optional<SourceFile> ReadSource(const std::string& path, int64_t recorded_ns) {
  // The path is the recording's word. Opening a device or a pipe could act or hang, and /proc's
  // files, which could too, have no size.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
      static_cast<size_t>(status.st_size) > kMaxSourceBytes) {
    return std::nullopt;
  }
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxSourceBytes);
  if (!text.ok()) return std::nullopt;
  const double changed_ns = 1.0 * status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
  return SourceFile{path, SourceLines(*text), recorded_ns != 0 && changed_ns > recorded_ns};
}

}  // namespace

void DeclareCodeOptions(Flags& flags, CodeOptions& options) {
  flags.Texts("--own", "PATH", &options.own_paths,
              "A folder, file or module of your own code (default: all but libraries)");
  flags.Texts("--source-path", "DIR|OLD=NEW", &options.source_paths,
              "A folder to search for source files, or a prefix of their paths to replace");
}

std::vector<std::string> SourceFiles::Candidates(const std::string& recorded_path) const {
  std::vector<std::string> candidates;
  for (const std::string& rule : source_paths_) {
    if (const size_t equals = rule.find('='); equals != std::string::npos) {
      if (!recorded_path.starts_with(rule.substr(0, equals))) continue;
      const std::string rest = recorded_path.substr(equals);
      candidates.push_back(fmt::format("{}{}{}", rule.substr(equals + 1),
                                       rest.empty() || rest.starts_with('/') ? "" : "/", rest));
      continue;
    }
    // The whole path under the folder, then each shorter tail of it.
    for (size_t at = 0; at != std::string::npos; at = recorded_path.find('/', at + 1)) {
      candidates.push_back(fmt::format("{}{}{}", rule, recorded_path[at] == '/' ? "" : "/",
                                       recorded_path.substr(at)));
    }
  }
  candidates.push_back(recorded_path);
  return candidates;
}

// A recording can name any path, with ".." or through a link.
bool SourceFiles::MayRead(const std::string& path) const {
  if (!confined_) return true;
  std::error_code missing;
  const std::filesystem::path file = std::filesystem::canonical(path, missing);
  return std::ranges::any_of(source_paths_, [&](const std::string& rule) {
    const auto folder = std::filesystem::canonical(rule.substr(rule.find('=') + 1), missing);
    return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
  });
}

const SourceFile* SourceFiles::Find(const std::string& recorded_path) {
  const auto [entry, is_new] = files_.try_emplace(recorded_path);
  std::optional<SourceFile>& file = entry->second;
  if (is_new && !recorded_path.empty() && recorded_path.size() < PATH_MAX) {
    for (const std::string& path : Candidates(recorded_path)) {
      if (!file && MayRead(path)) file = ReadSource(path, recorded_ns_);
    }
  }
  return file ? &*file : nullptr;
}

std::string_view SourceFiles::Line(const std::string& recorded_path, uint32_t line) {
  const SourceFile* file = line == 0 ? nullptr : Find(recorded_path);
  if (file == nullptr || line > file->lines.size()) return {};
  const std::string_view text = file->lines[line - 1];
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

std::vector<std::string> SourceFiles::Newer() const {
  std::vector<std::string> paths;
  for (const auto& [recorded_path, file] : files_) {
    if (file && file->newer) paths.push_back(file->path);
  }
  return paths;
}

}  // namespace perfd
