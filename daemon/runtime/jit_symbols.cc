#include "daemon/runtime/jit_symbols.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

namespace perfd {
namespace {

constexpr size_t kLongestJitName = 1024;
constexpr size_t kEntryBytes = 96;

// The layouts of jitdump, as the kernel's tools/perf/Documentation/jitdump-specification.txt has
// it.
struct DumpHeader {
  uint32_t magic, version, size_bytes, machine, padding, pid;
  uint64_t time, flags;
};
struct DumpRecord {
  uint32_t type, size_bytes;
  int64_t time;
};
struct DumpLoad {
  DumpRecord record;
  uint32_t pid, tid;
  uint64_t vma, address, size_bytes, index;
};
struct DumpMove {
  DumpRecord record;
  uint32_t pid, tid;
  uint64_t vma, old_address, address, size_bytes, index;
};
constexpr uint32_t kDumpMagic = 0x4a695444;
constexpr uint64_t kTimesAreCycles = 1;
constexpr uint32_t kCodeLoad = 0;
constexpr uint32_t kCodeMove = 1;

template <class T>
std::optional<T> StructAt(std::string_view bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data(), sizeof(value));
  return value;
}

bool TakeHexField(std::string_view& line, uint64_t& value) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  const auto [end, error] = std::from_chars(line.begin(), line.end(), value, 16);
  const size_t next = line.find_first_not_of(" \t", end - line.begin());
  if (error != std::errc{} || next == line.npos || line.begin() + next == end) return false;
  line.remove_prefix(next);
  return true;
}

// Takes ":12" off the end.
bool TakeLastNumber(std::string_view& text, uint32_t& number) {
  const size_t colon = text.rfind(':');
  if (colon == text.npos) return false;
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), number);
  if (error != std::errc{} || end != text.end()) return false;
  text = text.substr(0, colon);
  return true;
}

}  // namespace

JitName SplitJitName(std::string_view name) {
  constexpr std::string_view kKinds[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};
  if (std::ranges::none_of(kKinds, [&](auto kind) { return name.starts_with(kind); }))
    return {name};
  std::string_view rest = name.substr(name.find(':') + 1);
  rest.remove_prefix(std::min(rest.find_first_not_of("~^+*'"), rest.size()));
  uint32_t line = 0;
  if (!TakeLastNumber(rest, line)) return {name};
  // That was the column, if another number comes before it. Node 18 gives none.
  if (uint32_t earlier = 0; TakeLastNumber(rest, earlier)) line = earlier;
  // Both a function's name, such as "get size", and a path can have spaces.
  size_t space = std::min(rest.find(" /"), rest.find(" file://"));
  if (space == rest.npos) space = rest.rfind(' ');
  if (space == rest.npos) return {name};
  std::string_view file = rest.substr(space + 1);
  if (file.starts_with("file://")) file.remove_prefix(std::strlen("file://"));
  return {space == 0 ? "(anonymous)" : rest.substr(0, space), file, line};
}

size_t JitSymbols::ReadPerfMap(std::string_view text) {
  const size_t used = text.rfind('\n') + 1;
  for (text = text.substr(0, used); !text.empty();) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(line.size() + 1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    Change change;
    if (!TakeHexField(line, change.start) || !TakeHexField(line, change.size_bytes)) continue;
    change.name = line.substr(0, kLongestJitName);
    Apply(std::move(change));
  }
  return used;
}

size_t JitSymbols::ReadJitDump(std::string_view bytes, bool from_start) {
  size_t used = 0;
  if (from_start) {
    const auto header = StructAt<DumpHeader>(bytes);
    if (!header || header->magic != kDumpMagic) return 0;
    timed_ = (header->flags & kTimesAreCycles) == 0;
    used = header->size_bytes;
  }
  while (used < bytes.size()) {
    const auto record = StructAt<DumpRecord>(bytes.substr(used));
    if (!record || record->size_bytes < sizeof(DumpRecord)) break;
    const size_t needed = std::min<size_t>(record->size_bytes, sizeof(DumpLoad) + kLongestJitName);
    const std::string_view body = bytes.substr(used, needed);
    if (body.size() < needed) break;
    const int64_t time_ns = timed_ ? record->time : 0;
    if (const auto load = StructAt<DumpLoad>(body); load && record->type == kCodeLoad) {
      const std::string_view name = body.substr(sizeof(DumpLoad));
      Queue(
          {time_ns, load->address, load->size_bytes, std::string(name.substr(0, name.find('\0')))});
    } else if (const auto move = StructAt<DumpMove>(body); move && record->type == kCodeMove) {
      Queue({time_ns, move->address, move->size_bytes, "", move->old_address});
    }
    used += record->size_bytes;
  }
  return used;
}

void JitSymbols::Queue(Change change) {
  memory_bytes_ += kEntryBytes + change.name.size();
  changes_.push_back(std::move(change));
}

std::map<uint64_t, JitSymbols::Symbol>::iterator JitSymbols::Erase(
    std::map<uint64_t, Symbol>::iterator symbol) {
  memory_bytes_ -= kEntryBytes + symbol->second.name.size();
  return by_end_.erase(symbol);
}

// Code that is partly overwritten is dead.
void JitSymbols::Apply(Change change) {
  const auto moved = by_end_.upper_bound(change.moved_from);
  if (change.moved_from != 0 && moved != by_end_.end() &&
      moved->second.start == change.moved_from) {
    change.name = moved->second.name;
    Erase(moved);
  }
  const uint64_t end = change.start + change.size_bytes;
  if (end <= change.start) return;
  auto next = by_end_.upper_bound(change.start);
  while (next != by_end_.end() && next->second.start < end) next = Erase(next);
  if (change.name.empty()) return;
  memory_bytes_ += kEntryBytes + change.name.size();
  by_end_.emplace_hint(next, end, Symbol{change.start, std::move(change.name)});
}

const std::string* JitSymbols::Find(uint64_t address, int64_t time_ns) {
  for (; !changes_.empty() && changes_.front().time_ns <= time_ns; changes_.pop_front()) {
    memory_bytes_ -= kEntryBytes + changes_.front().name.size();
    Apply(std::move(changes_.front()));
  }
  const auto found = by_end_.upper_bound(address);
  return found == by_end_.end() || found->second.start > address ? nullptr : &found->second.name;
}

}  // namespace perfd
