#include "object/helper/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"

namespace perfd {
namespace {

constexpr int kMaxScopeDepth = 256;
constexpr int kMaxOverlappingRanges = 16;

// Sections that say nothing of names or lines. They are a third of a typical debug file.
constexpr std::string_view kUnneededSections[] = {"_loc",   "_loclists", "_macro",    "_macinfo",
                                                  "_frame", "_pubnames", "_pubtypes", "_aranges"};

// Set only while libdw is loading a split unit.
const std::function<UniqueFd(const char*)>* split_unit_opener = nullptr;

absl::StatusOr<Owned<Dwarf, dwarf_end>> BeginDwarf(ElfFile& file) {
  for (const ElfFile::Section& section : file.sections()) {
    if (!section.name.starts_with(".debug_") && !section.name.starts_with(".zdebug_")) continue;
    const std::string_view kind = section.name.substr(section.name.find('_'));
    if (std::ranges::count(kUnneededSections, kind) > 0 || kind == "_names" ||
        kind.starts_with("_gnu_pub")) {
      file.Hide(section);
    } else if (section.header.sh_type != SHT_NOBITS) {
      PERFD_TRY(file.Unpack(section).status());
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

}  // namespace

int OpenForLibdw(const char* path) {
  errno = EACCES;
  return split_unit_opener == nullptr ? -1 : (*split_unit_opener)(path).release();
}

absl::StatusOr<std::unique_ptr<DebugInfo>> DebugInfo::Open(ElfFile& file, const FileSource& files) {
  std::unique_ptr<DebugInfo> info(new DebugInfo(files));
  PERFD_ASSIGN(info->dwarf_, BeginDwarf(file));
  info->AttachSupplement();
  // Not .debug_aranges, which clang leaves out.
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  uint8_t type = 0;
  int end = 0;
  while ((end = dwarf_get_units(info->dwarf_.get(), unit, &unit, nullptr, &type, &die, nullptr)) ==
         0) {
    if (type == DW_UT_compile || type == DW_UT_skeleton) info->AddRanges(die, info->units_);
  }
  if (end < 0) info->problem_ = fmt::format("its DWARF is corrupt ({})", dwarf_errmsg(-1));
  std::ranges::stable_sort(info->units_.inner, {}, &Range::begin);
  return info;
}

void DebugInfo::AttachSupplement() {
  const char* path = nullptr;
  const void* id = nullptr;
  const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf_.get(), &path, &id);
  if (size <= 0) return;
  FileQuery query{FileQuery::Kind::kSupplement,
                  Hexadecimal({static_cast<const char*>(id), static_cast<size_t>(size)}), path};
  for (;; ++query.skip) {
    UniqueFd fd = files_(query);
    if (!fd) break;
    auto file = ElfFile::Open(std::move(fd));
    if (!file.ok() || (*file)->build_id() != query.build_id) continue;
    auto dwarf = BeginDwarf(**file);
    if (!dwarf.ok()) continue;
    supplement_file_ = *std::move(file);
    supplement_ = *std::move(dwarf);
    return dwarf_setalt(dwarf_.get(), supplement_.get());
  }
  problem_ = fmt::format("its dwz file {} is missing; give its folder with --debug-dir", path);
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

Dwarf_Die DebugInfo::ContentsOf(Scope& unit) {
  uint8_t type = 0;
  dwarf_cu_info(unit.die.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (type != DW_UT_skeleton) return unit.die;
  const std::function<UniqueFd(const char*)> opener = [&](const char* path) {
    return files_({.kind = FileQuery::Kind::kSplitUnit, .name = path});
  };
  Dwarf_Die split{};
  split_unit_opener = &opener;
  dwarf_cu_info(unit.die.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  split_unit_opener = nullptr;
  if (split.addr != nullptr) return split;
  if (problem_.empty()) {
    const std::string_view name = TextOf(unit.die, DW_AT_dwo_name);
    problem_ = fmt::format("{} is missing or of another build; give its folder with --debug-dir",
                           name.empty() ? TextOf(unit.die, DW_AT_GNU_dwo_name) : name);
  }
  return unit.die;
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
    AddFunctions(ContentsOf(unit), unit, 0);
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
  if (frames.empty()) {
    frames.emplace_back();
    // Without its .dwo, the line may be that of an inlined function that we cannot name.
    if (dwarf_hasattr(&unit->die, DW_AT_dwo_name) || dwarf_hasattr(&unit->die, DW_AT_GNU_dwo_name))
      return frames;
  }
  if (address >= unit->discarded_end) SetLine(unit->die, address, frames.back());
  return frames;
}

}  // namespace perfd
