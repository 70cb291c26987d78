#include "object/helper/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "base/text.h"
#include "object/helper/dwarf_sections.h"
#include "object/protocol/cursor.h"

namespace perfd {
namespace {

constexpr int kMaxScopeDepth = 256;
constexpr int kMaxOverlappingRanges = 16;
constexpr size_t kMaxSearchedUnits = 1000;

absl::StatusOr<Owned<Dwarf, dwarf_end>> BeginDwarf(ElfFile& file) {
  for (const ElfFile::Section& section : file.sections()) {
    if (IsNeededForNames(section)) {
      PERFD_TRY(file.Unpack(section).status());
    } else if (IsDwarf(section)) {
      file.Hide(section);
    }
  }
  Owned<Dwarf, dwarf_end> dwarf(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr));
  if (!dwarf)
    return absl::DataLossError(fmt::format("its DWARF is corrupt ({})", dwarf_errmsg(-1)));
  return dwarf;
}

std::string SourcePath(Dwarf_Die& unit, const char* path) {
  if (path == nullptr) return {};
  const std::string_view directory = TextOf(unit, DW_AT_comp_dir);
  // libdw joins a name to its directory, but a relative directory to nothing.
  const std::string_view name = path;
  if (name.starts_with('/') || directory.empty() || name.starts_with(fmt::format("{}/", directory)))
    return path;
  return fmt::format("{}/{}", directory, name.substr(name.starts_with("./") ? 2 : 0));
}

void SetCallSite(Dwarf_Die& unit, Dwarf_Die& call, SourceFrame& caller) {
  Dwarf_Files* files = nullptr;
  const std::optional<uint64_t> file = NumberOf(call, DW_AT_call_file);
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return;
  caller.file = SourcePath(unit, dwarf_filesrc(files, *file, nullptr, nullptr));
  caller.line = NumberOf(call, DW_AT_call_line).value_or(0);
}

void SetLine(Dwarf_Die& unit, uint64_t address, SourceFrame& frame) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return;
  frame.file = SourcePath(unit, dwarf_linesrc(row, nullptr, nullptr));
  frame.line = line;
}

// Where the unit's next line begins.
uint64_t NextLineAfter(Dwarf_Die& unit, uint64_t address) {
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &lines, &count) != 0) return UINT64_MAX;
  Dwarf_Addr next = UINT64_MAX;
  for (size_t low = 0, high = count; low < high;) {
    const size_t middle = std::midpoint(low, high);
    Dwarf_Addr begin = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines, middle), &begin);
    if (begin <= address) {
      low = middle + 1;
    } else {
      high = middle;
      next = begin;
    }
  }
  return next;
}

// DWARF 5's .debug_sup, by which a file and its supplement state the same checksum.
struct SupplementNote {
  bool is_supplement = false;
  std::string_view path;
  std::string checksum;
};

std::optional<SupplementNote> SupplementNoteOf(ElfFile& file) {
  const ElfFile::Section* section = file.Find(".debug_sup");
  Cursor in(section == nullptr ? "" : file.Unpack(*section).value_or(""));
  in.Read<uint16_t>();  // the version
  SupplementNote note{in.Read<uint8_t>() != 0, in.Text(), Hexadecimal(in.Bytes(in.Uleb()))};
  if (in.failed()) return std::nullopt;
  return note;
}

std::optional<FileQuery> SupplementQuery(ElfFile& file, Dwarf* dwarf) {
  if (const auto note = SupplementNoteOf(file); note && !note->is_supplement) {
    return FileQuery{FileQuery::Kind::kSupplement, note->checksum, std::string(note->path)};
  }
  const char* path = nullptr;
  const void* id = nullptr;
  const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &id);
  if (size <= 0) return std::nullopt;
  return FileQuery{FileQuery::Kind::kSupplement,
                   Hexadecimal({static_cast<const char*>(id), static_cast<size_t>(size)}), path};
}

}  // namespace

absl::StatusOr<std::unique_ptr<DebugInfo>> DebugInfo::Open(ElfFile& file, const FileSource& files) {
  std::unique_ptr<DebugInfo> info(new DebugInfo(files));
  PERFD_ASSIGN(info->dwarf_, BeginDwarf(file));
  info->AttachSupplement(file);
  // Not .debug_aranges, which clang leaves out.
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  uint8_t type = 0;
  int end = 0;
  while ((end = dwarf_get_units(info->dwarf_.get(), unit, &unit, nullptr, &type, &die, nullptr)) ==
         0) {
    if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
    info->AddRanges(die, info->units_);
    info->unit_dies_.push_back(die);
  }
  if (end < 0) info->problem_ = fmt::format("its DWARF is corrupt ({})", dwarf_errmsg(-1));
  std::ranges::stable_sort(info->units_.inner, {}, &Range::begin);
  return info;
}

void DebugInfo::AttachSupplement(ElfFile& file) {
  const std::optional<FileQuery> query = SupplementQuery(file, dwarf_.get());
  if (!query) return;
  supplement_file_ = FirstAccepted(files_, *query, [&](ElfFile& candidate) {
    const std::optional<SupplementNote> note = SupplementNoteOf(candidate);
    if ((note && note->is_supplement ? note->checksum : candidate.build_id()) != query->build_id)
      return false;
    auto dwarf = BeginDwarf(candidate);
    if (!dwarf.ok()) return false;
    supplement_ = *std::move(dwarf);
    return true;
  });
  if (supplement_file_) return dwarf_setalt(dwarf_.get(), supplement_.get());
  problem_ =
      fmt::format("its dwz file {} is missing; give its folder with --debug-dir", query->name);
}

void DebugInfo::AddRanges(Dwarf_Die die, Scope& outer) {
  Scope* scope = nullptr;
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &begin, &end)) > 0;) {
    if (begin >= end) continue;
    if (begin == 0) {  // where linkers leave what they discard
      outer.discarded_end = std::max(outer.discarded_end, end);
      continue;
    }
    if (scope == nullptr) scope = &scopes_.emplace_back(Scope{die});
    outer.inner.push_back({begin, end, scope});
  }
}

// The outline skips types and the insides of functions, where gcc puts only lambdas and the like.
void DebugInfo::AddFunctions(Dwarf_Die parent, Scope& unit, int depth) {
  ForEachChild(parent, [&](Dwarf_Die& die, int tag) {
    if (tag == DW_TAG_subprogram) AddRanges(die, unit);
    const bool descend =
        tag == DW_TAG_namespace || tag == DW_TAG_module ||
        (unit.read == Scope::Read::kAll &&
         (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || IsClassTag(tag)));
    if (descend && depth < kMaxScopeDepth) AddFunctions(die, unit, depth + 1);
  });
}

void DebugInfo::AddInlinedCalls(Dwarf_Die parent, Scope& function, int depth) {
  ForEachChild(parent, [&](Dwarf_Die& die, int tag) {
    if (tag == DW_TAG_inlined_subroutine) AddRanges(die, function);
    const bool block =
        tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
    if (block && depth < kMaxScopeDepth) AddInlinedCalls(die, function, depth + 1);
  });
}

Dwarf_Die DebugInfo::ContentsOf(Dwarf_Die unit) {
  uint8_t type = 0;
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (type != DW_UT_skeleton) return unit;
  const absl::StatusOr<Dwarf_Die> split = split_units_.Of(unit);
  if (!split.ok() && problem_.empty()) problem_ = Message(split.status());
  return split.value_or(unit);
}

bool DebugInfo::IsFortran(uint64_t address) {
  Scope* unit = InSorted(units_.inner, address);
  if (unit == nullptr) return false;
  Dwarf_Die contents = ContentsOf(unit->die);
  const int language = dwarf_srclang(&contents);
  return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
         language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
         language == DW_LANG_Fortran08;
}

void DebugInfo::AddDefinitions(Dwarf_Die unit, Symbols& symbols) {
  Dwarf_Die contents = ContentsOf(unit);
  // The assembler describes each alias as a function.
  if (dwarf_srclang(&contents) == DW_LANG_Mips_Assembler) return;
  ForEachChild(contents, [&](Dwarf_Die& die, int tag) {
    if (tag != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_declaration) != 0) return;
    const std::string_view linkage = TextOf(die, DW_AT_linkage_name);
    symbols.insert(linkage.empty() ? TextOf(die, DW_AT_name) : linkage);
  });
}

bool DebugInfo::UnitDefines(uint64_t address, std::string_view symbol) {
  const Scope* unit = InSorted(units_.inner, address);
  if (unit == nullptr) return false;
  const auto [defined, is_new] = defined_by_unit_.try_emplace(unit);
  if (is_new) AddDefinitions(unit->die, defined->second);
  return defined->second.contains(symbol);
}

std::optional<bool> DebugInfo::AnyUnitDefines(std::string_view symbol) {
  if (unit_dies_.size() > kMaxSearchedUnits) return std::nullopt;
  if (!defined_) {
    defined_.emplace();
    for (const Dwarf_Die& unit : unit_dies_) AddDefinitions(unit, *defined_);
  }
  if (defined_->contains(symbol)) return true;
  if (!problem_.empty()) return std::nullopt;  // it may be in what is missing
  return false;
}

DebugInfo::Scope* DebugInfo::InSorted(const std::vector<Range>& ranges, uint64_t address) {
  auto next = std::ranges::upper_bound(ranges, address, {}, &Range::begin);
  for (int count = 0; next != ranges.begin() && count < kMaxOverlappingRanges; ++count) {
    if (address >= (--next)->end) continue;
    // Every unit that defined an inline function may claim it, but the linker kept the first's.
    return std::ranges::find_if(std::ranges::lower_bound(ranges, next->begin, {}, &Range::begin),
                                ranges.end(),
                                [&](const Range& range) { return address < range.end; })
        ->scope;
  }
  return nullptr;
}

DebugInfo::Scope* DebugInfo::FunctionAt(Scope& unit, uint64_t address) {
  Scope* function = InSorted(unit.inner, address);
  while (function == nullptr && unit.read != Scope::Read::kAll) {
    unit.read = unit.read == Scope::Read::kNothing ? Scope::Read::kOutline : Scope::Read::kAll;
    unit.inner.clear();
    AddFunctions(ContentsOf(unit.die), unit, 0);
    std::ranges::stable_sort(unit.inner, {}, &Range::begin);
    function = InSorted(unit.inner, address);
  }
  return function;
}

DebugInfo::Scope* DebugInfo::InlinedCallAt(Scope& function, uint64_t address) {
  if (function.read == Scope::Read::kNothing) {
    function.read = Scope::Read::kAll;
    AddInlinedCalls(function.die, function, 0);
  }
  for (const Range& range : function.inner) {
    if (address >= range.begin && address < range.end) return range.scope;
  }
  return nullptr;
}

std::vector<SourceFrame> DebugInfo::Frames(uint64_t address) {
  std::vector<SourceFrame> frames;
  Scope* unit = InSorted(units_.inner, address);
  if (unit == nullptr) return frames;
  for (Scope* scope = FunctionAt(*unit, address);
       scope != nullptr && frames.size() < kMaxScopeDepth; scope = InlinedCallAt(*scope, address)) {
    if (!frames.empty()) SetCallSite(unit->die, scope->die, frames.back());
    frames.push_back({.function = names_.Of(scope->die)});
  }
  if (frames.empty()) frames.emplace_back();
  if (address >= unit->discarded_end) SetLine(unit->die, address, frames.back());
  return frames;
}

uint64_t DebugInfo::SameUntil(uint64_t address) {
  uint64_t until = UINT64_MAX;
  const auto stop_at = [&](uint64_t edge) {
    until = edge > address ? std::min(until, edge) : until;
  };
  const auto stop_at_edges = [&](std::span<const Range> ranges) {
    for (const Range& range : ranges) {
      stop_at(range.begin);
      stop_at(range.end);
    }
  };
  const auto nearby = [&](const std::vector<Range>& sorted) {
    const auto next = std::ranges::upper_bound(sorted, address, {}, &Range::begin);
    return std::span(next - std::min<ptrdiff_t>(next - sorted.begin(), kMaxOverlappingRanges),
                     next + (next == sorted.end() ? 0 : 1));
  };
  stop_at_edges(nearby(units_.inner));
  Scope* unit = InSorted(units_.inner, address);
  if (unit == nullptr) return until;
  Scope* scope = FunctionAt(*unit, address);
  stop_at_edges(nearby(unit->inner));
  for (int depth = 0; scope != nullptr && depth < kMaxScopeDepth; ++depth) {
    Scope* inlined = InlinedCallAt(*scope, address);
    stop_at_edges(std::exchange(scope, inlined)->inner);
  }
  stop_at(unit->discarded_end);
  stop_at(NextLineAfter(unit->die, address));
  return until;
}

}  // namespace perfd
