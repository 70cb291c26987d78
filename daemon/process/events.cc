#include "daemon/process/events.h"

#include <sys/sysmacros.h>

#include <charconv>

#include "base/text.h"

namespace perfd {
namespace {

// Takes a number and the separator after it.
uint64_t TakeNumber(std::string_view& text, int base) {
  uint64_t value = 0;
  const char* end = std::from_chars(text.begin(), text.end(), value, base).ptr;
  text.remove_prefix(std::min<size_t>(end - text.begin() + 1, text.size()));
  return value;
}

}  // namespace

std::string_view MappedRange::file_path() const {
  constexpr std::string_view kDeleted = " (deleted)";
  return std::string_view(path).substr(
      0, path.size() - (path.ends_with(kDeleted) ? kDeleted.size() : 0));
}

bool MappedRange::is_anonymous() const {
  const std::string_view name = file_path();
  return !is_vdso() && (!name.starts_with('/') || name == "//anon" || name == "/dev/zero" ||
                        name == "/anon_hugepage");
}

std::vector<MappedRange> ParseMaps(std::string_view text) {
  std::vector<MappedRange> ranges;
  for (std::string_view line : Split(text, '\n')) {
    MappedRange range;
    range.start = TakeNumber(line, 16);
    range.end = TakeNumber(line, 16);
    if (line.size() < 5) continue;
    range.executable = line[2] == 'x';
    line.remove_prefix(5);
    range.file_offset = TakeNumber(line, 16);
    const uint64_t major = TakeNumber(line, 16);
    range.identity.device = makedev(major, TakeNumber(line, 16));
    range.identity.inode = TakeNumber(line, 10);
    range.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    if (range.executable || !range.is_anonymous()) ranges.push_back(std::move(range));
  }
  return ranges;
}

uint64_t ParseStartStack(std::string_view stat) {
  constexpr size_t kFieldsAfterName = 25;  // the name may hold anything, ") " included
  const std::vector<std::string_view> fields = Split(stat.substr(stat.rfind(')') + 1), ' ');
  if (fields.size() <= kFieldsAfterName) return 0;
  std::string_view field = fields[kFieldsAfterName];
  return TakeNumber(field, 10);
}

}  // namespace perfd
