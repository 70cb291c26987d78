#include "object/helper/folded_code.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "object/helper/demangle.h"

namespace perfd {
namespace {

constexpr size_t kMostFoldedNames = 3;
constexpr size_t kLongestFoldedNameBytes = 160;
constexpr size_t kMostComparedAliases = 16;

// GNU ld folds nothing. The others sign their work.
bool LinkerMayFold(const ElfFile& file) {
  const ElfFile::Section* section = file.Find(".comment");
  const std::string_view comment = section == nullptr ? "" : file.Stored(*section);
  return file.Find(".note.gnu.gold-version") != nullptr || comment.find("LLD ") != comment.npos ||
         comment.find("mold ") != comment.npos;
}

// As __libc_malloc is of malloc, and open64 of open.
bool IsDecorationOf(std::string_view alias, std::string_view name) {
  if (alias.size() <= name.size()) return false;
  return (alias.starts_with('_') && alias.ends_with(name) &&
          alias[alias.size() - name.size() - 1] == '_') ||
         (alias.starts_with(name) && alias.substr(name.size()) == "64");
}

// Whether a symbol of C or the like has a definition of its own in the source.
bool HasOwnDefinition(const SymbolTable::Symbol& symbol, const ElfFile& file, DebugInfo* info) {
  const std::string_view name = WithoutSuffixes(symbol.name);
  // gcc itself folds within a unit.
  if (info != nullptr && info->UnitDefines(symbol.address, name)) return true;
  if (!LinkerMayFold(file)) return false;
  const bool looks_like_alias = symbol.weak || symbol.name.find('@') != symbol.name.npos;
  return (info == nullptr ? std::nullopt : info->AnyUnitDefines(name)).value_or(!looks_like_alias);
}

std::string CutToLength(std::string name) {
  if (name.size() <= kLongestFoldedNameBytes) return name;
  size_t end = kLongestFoldedNameBytes;
  while (end > 0 && (name[end] & 0xc0) == 0x80) --end;  // not within a character
  return name.substr(0, end) + "…";
}

}  // namespace

std::optional<std::string> FoldedName(std::span<const SymbolTable::Symbol> symbols,
                                      const ElfFile& file, DebugInfo* info) {
  std::vector<std::pair<const SymbolTable::Symbol*, std::string>> candidates;
  for (const SymbolTable::Symbol& symbol : symbols) {
    if (symbol.size_bytes != 0) candidates.emplace_back(&symbol, Demangle(symbol.name));
  }
  const auto compared =
      std::span(candidates).first(std::min(candidates.size(), kMostComparedAliases));
  std::erase_if(candidates, [&, others = std::vector(compared.begin(), compared.end())](auto& one) {
    return std::ranges::any_of(
        others, [&](auto& other) { return IsDecorationOf(one.second, other.second); });
  });
  const auto like_first = [&](auto& one) { return one.second == candidates[0].second; };
  if (std::ranges::all_of(candidates, like_first)) return std::nullopt;

  // The variants of a constructor or destructor demangle alike.
  std::set<std::string> names;
  for (const auto& [symbol, name] : candidates) {
    const bool mangled = IsMangled(symbol->name) && name != WithoutSuffixes(symbol->name);
    if (mangled || HasOwnDefinition(*symbol, file, info)) names.insert(name);
  }
  if (names.size() < 2) return std::nullopt;
  std::string text;
  for (size_t shown = 0; shown < kMostFoldedNames && !names.empty(); ++shown) {
    text += (shown == 0 ? "" : " or ") + CutToLength(*names.begin());
    names.erase(names.begin());
  }
  return text + (names.empty() ? "" : fmt::format(" or {} more", names.size())) + " (folded)";
}

}  // namespace perfd
