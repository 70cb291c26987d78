#include "object/helper/reachable_code.h"

#include <algorithm>
#include <utility>

#include "object/helper/relocations.h"

namespace perfd {
namespace {

constexpr uint64_t kMostUncheckedCases = 4096;

std::vector<uint64_t> TargetsOf(const ElfFile& file, const JumpTable& table) {
  const uint64_t size_bytes =
      (table.entries != 0 ? table.entries : kMostUncheckedCases) * table.entry_bytes;
  const bool pointers = table.entry_bytes == sizeof(uint64_t);
  const std::string bytes = pointers
                                ? LoadedBytes(file, table.address, size_bytes)
                                : std::string(file.BytesAt(table.address).substr(0, size_bytes));
  std::vector<uint64_t> targets;
  for (size_t at = 0; at + table.entry_bytes <= bytes.size(); at += table.entry_bytes) {
    targets.push_back(table.origin +
                      (pointers ? ReadAt<int64_t>(bytes, at) : ReadAt<int32_t>(bytes, at)));
  }
  return targets;
}

// Where each instruction starts. Empty unless all of the bytes read as instructions.
std::set<uint64_t> BoundariesIn(const ElfFile& file, Extent extent) {
  std::set<uint64_t> starts;
  for (uint64_t at = extent.begin; at < extent.end;) {
    const std::optional<CodeStep> step = DecodeStep(file, at, {});
    if (!step || step->next > extent.end) return {};
    starts.insert(std::exchange(at, step->next));
  }
  return starts;
}

// A function's own address is no sign of data.
bool IsWithinFunction(Binary& binary, uint64_t address) {
  const std::optional<Extent> extent = ExtentAround(binary, address);
  return extent && extent->begin != address;
}

}  // namespace

std::optional<Extent> ExtentAround(Binary& binary, uint64_t address) {
  if (const SymbolTable::Symbol* symbol = binary.symbols().Find(address, 0)) {
    return Extent{symbol->address, symbol->address + symbol->size_bytes};
  }
  const std::optional<FrameEntry> entry = binary.eh_frame().Find(address);
  if (!entry || !PltTarget(binary.elf(), address).empty()) return std::nullopt;
  return Extent{entry->begin, entry->end};
}

std::vector<uint64_t> DataInCode(Binary& binary) {
  const ElfFile& file = binary.elf();
  std::set<uint64_t> places;
  const auto add = [&](uint64_t address) {
    const Elf64_Phdr* segment = file.SegmentAt(address);
    if (segment != nullptr && IsCode(*segment)) places.insert(address);
  };
  for (const Elf64_Phdr& segment : file.segments()) {
    const std::string_view code = IsCode(segment) ? file.BytesAt(segment.p_vaddr) : "";
    std::ranges::for_each(PossibleMentionsIn(code, segment.p_vaddr), add);
  }
  for (const uint32_t table : {SHT_SYMTAB, SHT_DYNSYM}) {
    ForEachSymbol(file, table, [&](std::string_view, const Elf64_Sym& symbol) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) add(symbol.st_value);
    });
  }
  std::erase_if(places, [&](uint64_t address) { return !IsWithinFunction(binary, address); });
  return {places.begin(), places.end()};
}

ReachableCode::ReachableCode(Binary& binary, Callees& callees, const Plan& plan)
    : binary_(binary), callees_(callees), plan_(plan) {
  if (!JumpTo(plan.entry, {}, {})) doubt_ = Doubt{plan.entry, "its end is unknown"};
  while (!doubt_) {
    // These go last, since they start with nothing known.
    if (pending_.empty()) pending_.swap(landing_pads_);
    if (pending_.empty()) break;
    const Path path = pending_.front();
    pending_.pop_front();
    Visit(path);
  }
  for (const auto& [begin, part] : parts_) Check(part);
}

void ReachableCode::Distrust(const Part& part, std::string_view reason) {
  if (!doubt_) doubt_ = Doubt{part.extent.begin, reason};
}

// Null if the code there is not to be followed.
ReachableCode::Part* ReachableCode::PartAround(uint64_t address) {
  const std::optional<Extent> extent = ExtentAround(binary_, address);
  if (!extent || plan_.avoided.contains(extent->begin)) return nullptr;
  if (const auto known = parts_.find(extent->begin); known != parts_.end()) return &known->second;
  const size_t returns = std::ranges::count(exits_, CodeStep::Kind::kReturn, &Exit::kind);
  const bool own = parts_.empty() || std::ranges::count(plan_.cold_parts, extent->begin) > 0;
  if (!own && std::max(parts_.size(), returns) >= plan_.most_followed) return nullptr;
  Part& part = parts_[extent->begin] = Part{.extent = *extent};
  if (const std::optional<FrameEntry> entry = binary_.eh_frame().Find(address)) {
    for (const uint64_t pad : LandingPads(binary_.elf(), *entry)) {
      if (extent->Holds(pad)) landing_pads_.push_back({.address = pad, .part = &part});
    }
  }
  return &part;
}

bool ReachableCode::JumpTo(uint64_t target, const Path& from, const KnownRegisters& known) {
  const bool within = from.part != nullptr && from.part->extent.Holds(target);
  Part* const part = within ? from.part : PartAround(target);
  if (part == nullptr) return false;
  jumps_to_entry_ |= from.part != nullptr && target == plan_.entry;
  pending_.push_front({target, part, known, from.must_pop});
  return true;
}

bool ReachableCode::Overlaps(uint64_t begin, uint64_t end) const {
  const auto after = reached_.lower_bound(end);
  return after != reached_.begin() && std::prev(after)->second > begin;
}

void ReachableCode::Visit(Path path) {
  Part& part = *path.part;
  if (!part.extent.Holds(path.address) || Reaches(path.address)) return;
  const std::optional<CodeStep> step = DecodeStep(binary_.elf(), path.address, path.known);
  if (!step || step->next > part.extent.end || Overlaps(step->address, step->next)) {
    return Distrust(part, "not all that it runs into is instructions");
  }
  reached_[step->address] = step->next;
  NoteReferences(*step);
  const Exit exit{step->kind, step->address, step->target, step->conditional};
  if (step->kind == CodeStep::Kind::kReturn) {
    if (path.must_pop) return Distrust(part, "what follows one of its calls may be data");
    exits_.push_back(exit);
  } else if (step->kind == CodeStep::Kind::kJump) {
    if (!JumpTo(step->target, path, step->after_jump)) exits_.push_back(exit);
  } else if (step->kind == CodeStep::Kind::kIndirectJump) {
    part.jumps_indirectly = true;
    if (!step->table || !FollowTable(*step, path)) exits_.push_back(exit);
  }
  if (!step->FallsThrough()) return;
  path = {step->next, &part, step->after, path.must_pop && !step->moves_stack};
  if (step->kind == CodeStep::Kind::kCall) return VisitCall(*step, path);
  pending_.push_front(path);
}

void ReachableCode::NoteReferences(const CodeStep& step) {
  if (step.accesses != 0) data_.insert(step.accesses);
  if (step.mentions != 0 && step.mentions != step.address &&
      IsWithinFunction(binary_, step.mentions)) {
    data_.insert(step.mentions);
  }
}

void ReachableCode::VisitCall(const CodeStep& step, Path path) {
  const Extent extent = path.part->extent;
  if (extent.Holds(step.target) && step.target != extent.begin && step.target != plan_.entry) {
    return Distrust(*path.part, "it calls into its own middle, perhaps over data");
  }
  const Callees::Returns returns = callees_.Of(step);
  if (returns == Callees::Returns::kNever) return;
  // The ABI has a caller align the stack for code that it cannot see. So if a return follows with
  // the stack untouched, it is not one that a compiler wrote.
  path.must_pop = returns == Callees::Returns::kUnseen;
  // Last, so that code after a call that never returns is first reached by its true path.
  pending_.push_back(path);
}

// Whether the table is that of a switch, rather than one of other functions.
bool ReachableCode::FollowTable(const CodeStep& step, const Path& path) {
  const JumpTable& table = *step.table;
  const auto [is_switch, is_new] = is_switch_.try_emplace({table.address, table.entries}, false);
  if (!is_new) return is_switch->second;
  const bool checked = table.entries != 0;
  // Without symbols, a case in a cold part looks like another function.
  const bool anywhere = checked && table.origin != 0;
  for (const uint64_t target : TargetsOf(binary_.elf(), table)) {
    if (target == path.part->extent.end) continue;  // where compilers send an impossible case
    if (target != plan_.entry && IsPossibleCase(target, *path.part, anywhere)) {
      is_switch->second |= JumpTo(target, path, step.after);
    } else if (!checked) {
      break;
    }
  }
  return is_switch->second;
}

// A table may have no range check, or be shorter than that allows. Reading past its end is harmless
// only in a function that is all instructions, and only while each entry is the start of one.
bool ReachableCode::IsPossibleCase(uint64_t target, Part& part, bool anywhere) {
  Part* owner = &part;
  if (!part.extent.Holds(target)) {
    const std::optional<Extent> extent = ExtentAround(binary_, target);
    const bool cold = extent && std::ranges::count(plan_.cold_parts, extent->begin) > 0;
    owner = cold || anywhere ? PartAround(target) : nullptr;
  }
  if (owner == nullptr) return false;
  if (!owner->boundaries) owner->boundaries = BoundariesIn(binary_.elf(), owner->extent);
  const bool possible = owner->boundaries->contains(target);
  owner->has_cases |= possible;
  return possible;
}

// Whether the bytes that were not reached would hold a way out, if they were code.
bool ReachableCode::HidesExit(const Part& part) const {
  for (uint64_t at = part.extent.begin; at < part.extent.end;) {
    if (const auto known = reached_.find(at); known != reached_.end()) {
      at = known->second;
      continue;
    }
    const std::optional<CodeStep> step = DecodeStep(binary_.elf(), at, {});
    if (!step || step->kind == CodeStep::Kind::kReturn ||
        step->kind == CodeStep::Kind::kIndirectJump ||
        (step->kind == CodeStep::Kind::kJump && !part.extent.Holds(step->target) &&
         !Reaches(step->target))) {
      return true;
    }
    at = step->next;
  }
  return false;
}

void ReachableCode::Check(const Part& part) {
  data_.insert(std::ranges::lower_bound(plan_.data, part.extent.begin),
               std::ranges::lower_bound(plan_.data, part.extent.end));
  for (auto at = data_.lower_bound(part.extent.begin); at != data_.end() && part.extent.Holds(*at);
       ++at) {
    if (part.has_cases || Overlaps(*at, *at + 1)) {
      Distrust(part, "some of its bytes are used as data");
    }
  }
  if (!doubt_ && part.jumps_indirectly && HidesExit(part)) {
    Distrust(part, "it jumps to a computed place, so its code cannot be told from data");
  }
}

}  // namespace perfd
