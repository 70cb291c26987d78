#include "object/helper/split_units.h"

#include <dwarf.h>

#include <fmt/format.h>

#include "base/text.h"
#include "object/helper/die_names.h"
#include "object/protocol/cursor.h"

namespace perfd {
namespace {

struct SplitSection {
  std::string_view name;
  // Its id in the index of a package, in GNU's format for DWARF 4 and in DWARF 5's; 0 if none.
  uint32_t gnu_id;
  uint32_t standard_id;
};
constexpr size_t kSplitSectionCount = std::tuple_size_v<SplitUnits::Sections>;
constexpr SplitSection kSplitSections[kSplitSectionCount] = {
    {".debug_info.dwo", DW_SECT_INFO, DW_SECT_INFO},
    {".debug_abbrev.dwo", DW_SECT_ABBREV, DW_SECT_ABBREV},
    {".debug_str_offsets.dwo", DW_SECT_STR_OFFSETS, DW_SECT_STR_OFFSETS},
    {".debug_rnglists.dwo", 0, DW_SECT_RNGLISTS},
    {".debug_str.dwo", 0, 0}};

// Set only while libdw is loading a split unit.
const SplitUnits::Sections* offered_unit = nullptr;

// An ELF file with those sections, each a byte long until it is pointed at its contents.
struct SplitImage {
  Elf64_Ehdr header;
  Elf64_Shdr null_section;
  Elf64_Shdr names_section;
  Elf64_Shdr sections[kSplitSectionCount];
  char names[128];
};

SplitImage MakeSplitImage() {
  SplitImage image{};
  image.header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_REL,
      .e_version = EV_CURRENT,
      .e_shoff = offsetof(SplitImage, null_section),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = 2 + kSplitSectionCount,
      .e_shstrndx = 1};
  image.names_section = {.sh_type = SHT_STRTAB,
                         .sh_offset = offsetof(SplitImage, names),
                         .sh_size = sizeof image.names};
  uint32_t at = 1;
  for (size_t i = 0; i < kSplitSectionCount; ++i) {
    image.sections[i] = {.sh_name = at, .sh_type = SHT_PROGBITS, .sh_size = 1};
    at += kSplitSections[i].name.copy(&image.names[at], sizeof image.names - at) + 1;
  }
  return image;
}

std::string_view UnpackedOrEmpty(ElfFile& file, std::string_view name) {
  const ElfFile::Section* section = file.Find(name);
  return section == nullptr ? "" : file.Unpack(*section).value_or("");
}

SplitUnits::Sections WholeSections(ElfFile& file) {
  SplitUnits::Sections sections;
  for (size_t i = 0; i < kSplitSectionCount; ++i) {
    sections[i] = UnpackedOrEmpty(file, kSplitSections[i].name);
  }
  return sections;
}

// The row of a unit in a package's index, counted from 1; or 0. See DWARF 5, section 7.3.5.3.
uint64_t RowInIndex(uint64_t id, std::string_view ids, std::string_view rows) {
  const uint64_t slots = ids.size() / sizeof id;
  const uint64_t stride = (id >> 32) | 1;
  for (uint64_t tried = 0; tried < slots; ++tried) {
    const uint64_t slot = (id + tried * stride) & (slots - 1);
    const auto row = ReadAt<uint32_t>(rows, 4 * slot);
    if (row == 0 || ReadAt<uint64_t>(ids, 8 * slot) == id) return row;
  }
  return 0;
}

std::optional<SplitUnits::Sections> ShareOfUnit(uint64_t id, std::string_view index,
                                                ElfFile& package) {
  Cursor in(index);
  const auto [version, columns, units, slots] = in.Read<std::array<uint32_t, 4>>();
  const std::string_view ids = in.Bytes(uint64_t{8} * slots);
  const uint64_t row = RowInIndex(id, ids, in.Bytes(uint64_t{4} * slots));
  const uint64_t row_bytes = uint64_t{4} * columns;
  const std::string_view section_ids = in.Bytes(row_bytes);
  const std::string_view offsets = in.Bytes(row_bytes * units);
  const std::string_view sizes = in.Bytes(row_bytes * units);
  if (in.failed() || row == 0 || row > units) return std::nullopt;
  SplitUnits::Sections sections = WholeSections(package);
  for (uint64_t column = 0; column < row_bytes; column += 4) {
    const auto section_id = ReadAt<uint32_t>(section_ids, column);
    const uint64_t cell = (row - 1) * row_bytes + column;
    for (size_t i = 0; i < kSplitSectionCount && section_id != 0; ++i) {
      if (section_id != (version < 5 ? kSplitSections[i].gnu_id : kSplitSections[i].standard_id))
        continue;
      sections[i] =
          Cursor(sections[i], ReadAt<uint32_t>(offsets, cell)).Bytes(ReadAt<uint32_t>(sizes, cell));
    }
  }
  return sections;
}

std::string PathOfSplitFile(Dwarf_Die& skeleton) {
  std::string_view name = TextOf(skeleton, DW_AT_dwo_name);
  if (name.empty()) name = TextOf(skeleton, DW_AT_GNU_dwo_name);
  const std::string_view directory = TextOf(skeleton, DW_AT_comp_dir);
  if (name.starts_with('/') || directory.empty()) return std::string(name);
  return fmt::format("{}/{}", directory, name);
}

}  // namespace

bool IsUnitOffered() { return offered_unit != nullptr; }

Elf* BeginOfferedUnit() {
  static SplitImage image = MakeSplitImage();
  Elf* elf = elf_memory(reinterpret_cast<char*>(&image), sizeof image);
  for (size_t i = 0; i < kSplitSectionCount && offered_unit != nullptr; ++i) {
    PointSectionAt(elf_getscn(elf, 2 + i), (*offered_unit)[i]);
  }
  return elf;
}

std::optional<SplitUnits::Sections> SplitUnits::FindInPackages(uint64_t id) {
  // A package of another build may be found first, and may even share some units with this one.
  for (FileQuery query{FileQuery::Kind::kPackage}; !searched_for_packages_; ++query.skip) {
    UniqueFd fd = files_(query);
    searched_for_packages_ = !fd;
    if (!fd) break;
    auto file = ElfFile::Open(std::move(fd));
    if (!file.ok()) continue;
    packages_.push_back({file->get(), UnpackedOrEmpty(**file, ".debug_cu_index")});
    open_.push_back(*std::move(file));
  }
  for (const Package& package : packages_) {
    if (auto share = ShareOfUnit(id, package.index, *package.file)) return share;
  }
  return std::nullopt;
}

std::optional<SplitUnits::Sections> SplitUnits::FindInOwnFile(uint64_t id,
                                                              const std::string& path) {
  const std::string_view id_bytes(reinterpret_cast<const char*>(&id), sizeof id);
  Sections sections;
  // Each type unit may have a section of the same name. The one that we want states its id.
  const auto holds_unit = [&](ElfFile& file) {
    sections = WholeSections(file);
    for (const ElfFile::Section& section : file.sections()) {
      if (!section.name.ends_with("debug_info.dwo")) continue;
      sections[0] = file.Unpack(section).value_or("");
      if (sections[0].find(id_bytes) != std::string_view::npos) return true;
    }
    return false;
  };
  auto file =
      FirstAccepted(files_, {.kind = FileQuery::Kind::kSplitUnit, .name = path}, holds_unit);
  if (!file) return std::nullopt;
  open_.push_back(std::move(file));
  return sections;
}

absl::StatusOr<Dwarf_Die> SplitUnits::Of(Dwarf_Die skeleton) {
  if (const auto known = known_.find(skeleton.cu); known != known_.end()) return known->second;
  uint64_t id = 0;
  dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  const std::string path = PathOfSplitFile(skeleton);
  std::optional<Sections> sections = FindInPackages(id);
  if (!sections) sections = FindInOwnFile(id, path);
  Dwarf_Die split{};
  if (sections) {
    offered_unit = &*sections;
    dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    offered_unit = nullptr;
  }
  if (split.addr != nullptr) return known_[skeleton.cu] = split;
  return known_[skeleton.cu] = absl::NotFoundError(fmt::format(
             "{} is missing or of another build; give its folder, or that of the program's .dwp, "
             "with --debug-dir",
             BaseName(path)));
}

}  // namespace perfd
