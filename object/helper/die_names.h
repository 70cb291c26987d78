// Reading DWARF's debugging information entries (DIEs), and the names of functions.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

namespace perfd {

// These two follow a DIE to its abstract origin and its declaration.
std::string_view TextOf(Dwarf_Die& die, unsigned attribute);
std::optional<uint64_t> NumberOf(Dwarf_Die& die, unsigned attribute);

bool IsClassTag(int tag);

// Calls visit(die, tag).
template <class Visit>
void ForEachChild(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die die;
  for (int end = dwarf_child(&parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
    visit(die, dwarf_tag(&die));
  }
}

class DieNames {
 public:
  // The demangled name of a function or an inlined call, with its namespaces and classes.
  std::string Of(Dwarf_Die die) { return Of(die, 0); }

 private:
  std::string Of(Dwarf_Die die, int depth);
  std::string Qualified(Dwarf_Die declaration, int depth);
  std::vector<Dwarf_Die> Ancestors(Dwarf_Die die);

  // By the address of a DIE's bytes.
  absl::flat_hash_map<const void*, std::string> names_;
  absl::flat_hash_map<const void*, std::vector<Dwarf_Die>> inner_scopes_;
};

}  // namespace perfd
