#include "cli/text/command_label.h"

#include <algorithm>
#include <span>
#include <vector>

#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/text/columns.h"

namespace perfd {
namespace {

// Each keeps its quotes.
std::vector<std::string_view> WordsOf(std::string_view line) {
  std::vector<std::string_view> words;
  bool quoted = false;
  size_t start = 0;
  for (size_t i = 0; i <= line.size(); ++i) {
    if (i == line.size() || (line[i] == ' ' && !quoted)) {
      if (i > start) words.push_back(line.substr(start, i - start));
      start = i + 1;
    } else if (line[i] == '\'' && (quoted || i == 0 || line[i - 1] != '\\')) {
      quoted = !quoted;
    }
  }
  return words;
}

std::string_view WithoutFolders(std::string_view word) {
  return word.starts_with('\'') || word.ends_with('/') ? word : BaseName(word);
}

}  // namespace

std::string ShortCommand(std::string_view line, std::string_view parent, size_t columns) {
  std::vector<std::string_view> words = WordsOf(line);
  if (words.empty()) return {};
  const auto joined = [&] { return fmt::format("{}", fmt::join(words, " ")); };
  const auto drop = [&](auto is_dropped) {
    std::vector<std::string_view> kept{words.front()};
    for (const std::string_view word : std::span(words).subspan(1)) {
      if (!is_dropped(word) && std::ranges::count(kept, word) == 0) kept.push_back(word);
    }
    if (kept.size() > 1) words = std::move(kept);
  };
  words.front() = WithoutFolders(words.front());
  if (words.size() == 1 && words.front().starts_with('\'') && words.front().ends_with('\'')) {
    words.front() = words.front().substr(1, words.front().size() - 2);  // a title that it set
  }
  const size_t whole = Columns(joined());
  if (whole > columns) drop([](std::string_view word) { return word.starts_with('-'); });
  if (whole > 2 * columns) {
    const std::vector<std::string_view> written = WordsOf(parent);
    drop([&](std::string_view word) { return std::ranges::count(written, word) == 0; });
  }
  if (Columns(joined()) > columns) std::ranges::transform(words, words.begin(), WithoutFolders);
  return KeepStart(joined(), columns);
}

}  // namespace perfd
