#include "object/helper/die_names.h"

#include <dwarf.h>

#include <algorithm>

#include <fmt/format.h>

#include "object/helper/demangle.h"

namespace perfd {
namespace {

constexpr int kMaxReferences = 16;  // they can form a loop

// Moves to the DIE's abstract origin or declaration, if it has one.
bool StepToOrigin(Dwarf_Die& die) {
  Dwarf_Attribute reference;
  if (dwarf_attr(&die, DW_AT_abstract_origin, &reference) == nullptr &&
      dwarf_attr(&die, DW_AT_specification, &reference) == nullptr) {
    return false;
  }
  // libdw 0.188 looks for the target of DWARF 5's form in the wrong file. GNU's form is the same.
  if (reference.form == DW_FORM_ref_sup4) reference.form = DW_FORM_GNU_ref_alt;
  Dwarf_Die target;
  if (dwarf_formref_die(&reference, &target) == nullptr) return false;
  die = target;
  return true;
}

Dwarf_Die DeclarationOf(Dwarf_Die die) {
  int count = 0;
  while (count < kMaxReferences && StepToOrigin(die)) ++count;
  return die;
}

Dwarf_Attribute* Inherited(Dwarf_Die die, unsigned attribute, Dwarf_Attribute& found) {
  for (int count = 0; count < kMaxReferences; ++count) {
    if (dwarf_attr(&die, attribute, &found) != nullptr) return &found;
    if (!StepToOrigin(die)) break;
  }
  return nullptr;
}

// dwz's partial units do not say, and C's functions have no ancestors to find anyway.
bool MayHaveScopes(Dwarf_Die die) {
  Dwarf_Die unit;
  if (dwarf_diecu(&die, &unit, nullptr, nullptr) == nullptr) return false;
  const int language = dwarf_srclang(&unit);
  return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
         language != DW_LANG_C11 && language != DW_LANG_Mips_Assembler && language != DW_LANG_Go;
}

std::string ScopeName(Dwarf_Die& scope, Dwarf_Die& function) {
  if (const std::string_view name = TextOf(scope, DW_AT_name); !name.empty())
    return std::string(name);
  if (dwarf_tag(&scope) == DW_TAG_namespace) return "(anonymous namespace)";
  Dwarf_Die& placed = dwarf_hasattr(&scope, DW_AT_decl_line) ? scope : function;
  const char* kind =
      TextOf(function, DW_AT_name).starts_with("operator()") ? "lambda" : "unnamed type";
  if (const auto line = NumberOf(placed, DW_AT_decl_line))
    return fmt::format("{{{} at line {}}}", kind, *line);
  return fmt::format("{{{} {:#x}}}", kind, dwarf_cuoffset(&scope));
}

}  // namespace

std::string_view TextOf(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  const char* text = dwarf_formstring(Inherited(die, attribute, found));
  return text == nullptr ? "" : text;
}

std::optional<uint64_t> NumberOf(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word value = 0;
  if (dwarf_formudata(Inherited(die, attribute, found), &value) != 0) return std::nullopt;
  return value;
}

bool IsClassTag(int tag) {
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
         tag == DW_TAG_enumeration_type;
}

// A DIE has no link to its parent, but lies after it and before its parent's next sibling.
std::vector<Dwarf_Die> DieNames::Ancestors(Dwarf_Die die) {
  std::vector<Dwarf_Die> ancestors;
  Dwarf_Die parent;
  if (dwarf_diecu(&die, &parent, nullptr, nullptr) == nullptr) return ancestors;
  while (true) {
    const auto [entry, is_new] = inner_scopes_.try_emplace(parent.addr);
    std::vector<Dwarf_Die>& scopes = entry->second;
    if (is_new) {
      ForEachChild(parent, [&](Dwarf_Die& child, int tag) {
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_lexical_block || IsClassTag(tag)) {
          scopes.push_back(child);
        }
      });
    }
    const auto after = std::ranges::upper_bound(scopes, die.addr, {}, &Dwarf_Die::addr);
    if (after == scopes.begin()) return {};
    parent = *std::prev(after);
    if (parent.addr == die.addr) return ancestors;
    ancestors.push_back(parent);
  }
}

std::string DieNames::Qualified(Dwarf_Die declaration, int depth) {
  std::string name(TextOf(declaration, DW_AT_name));
  if (name.empty() || depth > kMaxReferences || !MayHaveScopes(declaration)) return name;
  std::vector<Dwarf_Die> ancestors = Ancestors(declaration);
  for (auto scope = ancestors.rbegin(); scope != ancestors.rend(); ++scope) {
    const int tag = dwarf_tag(&*scope);
    if (tag == DW_TAG_subprogram) return fmt::format("{}::{}", Of(*scope, depth + 1), name);
    if (tag != DW_TAG_lexical_block)
      name = fmt::format("{}::{}", ScopeName(*scope, declaration), name);
  }
  return name;
}

std::string DieNames::Of(Dwarf_Die die, int depth) {
  std::string_view linkage = TextOf(die, DW_AT_linkage_name);
  if (linkage.empty()) linkage = TextOf(die, DW_AT_MIPS_linkage_name);
  const Dwarf_Die declaration = DeclarationOf(die);
  if (const auto known = names_.find(declaration.addr); known != names_.end()) return known->second;
  // gcc gives no linkage name to what is private to a unit. In C it is only an alias: __GI_read.
  std::string name = Demangle(linkage);
  if (name == linkage) {
    if (std::string source = Qualified(declaration, depth); !source.empty())
      name = std::move(source);
  }
  return names_[declaration.addr] = std::move(name);
}

}  // namespace perfd
