#include "object/helper/binary.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "object/helper/demangle.h"
#include "object/helper/describe.h"
#include "object/helper/folded_code.h"

namespace perfd {
namespace {

// So that a debug package that is installed on our advice takes effect.
constexpr int64_t kSearchAgainNs = kSecond;
constexpr size_t kUnpackedAtOnceBytes = 1 << 20;

}  // namespace

const FrameTable& Binary::eh_frame() {
  if (!eh_frame_) eh_frame_ = FrameTable::OfEhFrame(*elf_);
  return *eh_frame_;
}

const FrameTable& Binary::debug_frame() {
  if (!debug_frame_) {
    if (elf_->Find(".debug_frame") == nullptr) frame_file_ = FindDebugFile(".debug_frame");
    debug_frame_ =
        go() ? FrameTable() : FrameTable::OfDebugFrame(frame_file_ ? *frame_file_ : *elf_);
  }
  return *debug_frame_;
}

const GoTable* Binary::go() {
  if (!go_) go_ = GoTable::Of(*elf_);
  return *go_ ? &**go_ : nullptr;
}

// The first candidate that has the section and is provably of this build.
std::unique_ptr<ElfFile> Binary::FindDebugFile(std::string_view needed_section) {
  GElf_Word checksum = 0;
  const char* link = dwelf_elf_gnu_debuglink(elf_->handle(), &checksum);
  if (link == nullptr && elf_->build_id().empty()) return nullptr;
  FileQuery query{FileQuery::Kind::kDebugFile, elf_->build_id(), link == nullptr ? "" : link};
  for (;; ++query.skip) {
    UniqueFd fd = files_(query);
    if (!fd) break;
    absl::StatusOr<std::unique_ptr<ElfFile>> opened = ElfFile::Open(std::move(fd));
    if (!opened.ok() || (*opened)->truncated()) {
      problem_ = "its debug file is truncated or corrupt; install that again";
      continue;
    }
    const ElfFile& file = **opened;
    if (file.Find(needed_section) == nullptr) continue;
    if (query.build_id.empty()
            ? libdeflate_crc32(0, file.image().data(), file.image().size()) == checksum
            : file.build_id() == query.build_id && HaveSameLayout(*elf_, file)) {
      problem_.clear();
      return *std::move(opened);
    }
    problem_ =
        fmt::format("its debug file{}{} is of another build; give the right one with --debug-dir",
                    query.name.empty() ? "" : " ", query.name);
  }
  return nullptr;
}

ElfFile* Binary::debug_file() {
  if (searched_ns_ || elf_->Find(".debug_info") != nullptr) return debug_file_.get();
  searched_ns_ = MonotonicNs();
  debug_file_ = FindDebugFile(".debug_info");
  if (!debug_file_ && elf_->Find(".symtab") == nullptr) debug_file_ = FindDebugFile(".symtab");
  if (debug_file_) {
    symbols_.reset();
    debug_info_.reset();
    folded_names_.clear();
  }
  return debug_file_.get();
}

const SymbolTable& Binary::symbols() {
  if (symbols_) return *symbols_;
  SymbolTable& table = symbols_.emplace();
  symbol_naming_ = Naming::kFunctionsOnly;
  if (table.Add(*elf_, SHT_SYMTAB) || (debug_file_ && table.Add(*debug_file_, SHT_SYMTAB)))
    return table;
  // MiniDebugInfo holds only what .dynsym lacks.
  const bool exports = table.Add(*elf_, SHT_DYNSYM);
  if (const ElfFile::Section* packed = elf_->Find(".gnu_debugdata")) {
    auto unpacked = ElfFile::FromXz(elf_->Stored(*packed));
    if (!unpacked.ok()) problem_ = Message(unpacked.status());
    mini_debug_file_ = std::move(unpacked).value_or(nullptr);
    if (mini_debug_file_ && table.Add(*mini_debug_file_, SHT_SYMTAB)) return table;
  }
  symbol_naming_ = exports ? Naming::kExportsOnly : Naming::kNothing;
  return table;
}

DebugInfo* Binary::debug_info() {
  if (debug_info_) return debug_info_->get();
  std::unique_ptr<DebugInfo>& info = debug_info_.emplace();
  ElfFile& file = dwarf_file();
  if (file.Find(".debug_info") == nullptr) return nullptr;
  auto opened = DebugInfo::Open(file, files_);
  if (!opened.ok()) problem_ = Message(opened.status());
  info = std::move(opened).value_or(nullptr);
  return info.get();
}

std::optional<std::string> Binary::FoldedNameOf(const SymbolTable::Symbol& symbol) {
  const std::span<const SymbolTable::Symbol> all = symbols().At(symbol.address);
  if (all.size() < 2) return std::nullopt;
  const auto [name, is_new] = folded_names_.try_emplace(symbol.address);
  if (is_new) name->second = FoldedName(all, *elf_, debug_info());
  return name->second;
}

Location Binary::Locate(uint64_t address, bool with_dwarf) {
  Location location;
  const std::optional<FrameEntry> entry = eh_frame().Find(address);
  if (entry) location.entry = elf_->OffsetOf(entry->begin).value_or(0);
  if (const GoTable* table = go()) location.frames = table->Frames(address);
  if (!location.frames.empty()) return location;
  if (const std::string_view target = PltTarget(*elf_, address); !target.empty()) {
    location.frames.push_back({.function = Demangle(target) + "@plt"});
    return location;
  }

  DebugInfo* info = with_dwarf ? debug_info() : nullptr;
  if (info != nullptr) location.frames = info->Frames(address);
  // A signal trampoline's entry begins a byte early, to cover its address less one.
  const uint64_t start = entry ? entry->begin + (entry->signal_frame ? 1 : 0) : 0;
  const SymbolTable::Symbol* symbol = symbols().Find(address, start);
  if (symbol == nullptr) return location;
  if (std::optional<std::string> folded =
          with_dwarf ? FoldedNameOf(*symbol)
                     : FoldedName(symbols().At(symbol->address), *elf_, nullptr)) {
    // Its lines and inlined calls are those of just one of the functions.
    location.frames = {SourceFrame{.function = *std::move(folded)}};
    return location;
  }
  if (location.frames.empty()) location.frames.emplace_back();
  std::string& function = location.frames[0].function;
  // A symbol has C++'s parameters even where DWARF does not, and C's public name. But Fortran's
  // `solve_` and `MAIN__` are not what the source says.
  if (function.empty() || !info->IsFortran(address)) function = Demangle(symbol->name);
  return location;
}

const std::string& Binary::problem() const {
  return debug_info_ && *debug_info_ ? (*debug_info_)->problem() : problem_;
}

ObjectNames Binary::Name(const NamesRequest& request) {
  if (!debug_file_ && searched_ns_ && MonotonicNs() - *searched_ns_ > kSearchAgainNs)
    searched_ns_.reset();
  const ElfFile* separate = debug_file();
  const bool was_open = debug_info_.has_value();
  const bool with_dwarf = was_open || UnpackedDwarfBytes(dwarf_file()) < request.unpack_below_bytes;
  ObjectNames names{.build_id = elf_->build_id()};
  for (const uint64_t offset : request.offsets) {
    const std::optional<uint64_t> address = elf_->AddressOf(offset);
    names.locations.push_back(address ? Locate(*address, with_dwarf) : Location{});
  }
  // Go's own table usually answers everything, and then its DWARF stays compressed.
  const auto is_go = [&](uint64_t offset) {
    return !go()->Frames(elf_->AddressOf(offset).value_or(0)).empty();
  };
  if (go() != nullptr && (with_dwarf || std::ranges::all_of(request.offsets, is_go))) {
    names.naming = Naming::kLines;
  } else if (with_dwarf && debug_info() != nullptr) {
    names.naming = Naming::kLines;
    if (!was_open) names.dwarf = DwarfUse::kOpened;
  } else {
    symbols();
    names.naming = symbol_naming_;
    if (!with_dwarf) names.dwarf = DwarfUse::kTooLarge;
  }
  names.advice = problem();
  if (elf_->truncated() && separate == nullptr) names.advice = "it is truncated; install it again";
  return names;
}

void Binary::UseUnpackedDwarf() {
  debug_file();
  if (unpacked_ || debug_info_) return;
  unpacked_ = MapUnpackedDwarf(dwarf_file(), files_({FileQuery::Kind::kUnpacked}));
}

UnpackRequest::Reply Binary::UnpackDwarf(uint64_t position) {
  debug_file();
  if (position == 0) unpacker_ = std::make_unique<DwarfUnpacker>(dwarf_file());
  if (!unpacker_ || unpacker_->position() != position)
    return {.problem = "the helper was restarted"};
  absl::StatusOr<std::string> bytes = unpacker_->Next(kUnpackedAtOnceBytes);
  if (!bytes.ok()) return {.problem = std::string(Message(bytes.status()))};
  return {*std::move(bytes), UnpackedDwarfBytes(dwarf_file())};
}

void Binary::ReleasePages() const {
  for (const ElfFile* file : {elf_.get(), debug_file_.get(), frame_file_.get()}) {
    if (file != nullptr) file->ReleasePages();
  }
  if (unpacked_) madvise(unpacked_.get(), unpacked_.get_deleter().size_bytes, MADV_DONTNEED);
}

}  // namespace perfd
