#include "object/helper/probe_sites.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "object/helper/demangle.h"
#include "object/helper/instruction_set.h"
#include "object/helper/reachable_code.h"

namespace perfd {
namespace {

// What every symbol of that name contains, so that few need demangling: "put" of "Store::put(int)".
std::string_view LastIdentifier(std::string_view name) {
  const auto in_identifier = [](uint8_t c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.find("operator") != name.npos) return "";
  name = name.substr(0, name.find_first_of("(<", name.starts_with('(')));
  const auto before = std::find_if_not(name.rbegin(), name.rend(), in_identifier);
  return name.substr(name.rend() - before);
}

// Whether `visit` accepts a position that is outside all parameters and template arguments.
bool AnyAtTopLevel(std::string_view text, const std::function<bool(size_t)>& visit) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (depth <= 0 && visit(at)) return true;
    depth += (text[at] == '(' || text[at] == '<') - (text[at] == ')' || text[at] == '>');
  }
  return false;
}

// What follows the name may be its arguments and qualifiers, but not a member or lambda within it.
bool EndsName(std::string_view rest) {
  if (rest.empty()) return true;
  const auto opens_scope = [&](size_t at) { return rest.substr(at).starts_with("::"); };
  return std::string_view("(<[ ").find(rest[0]) != rest.npos && !AnyAtTopLevel(rest, opens_scope);
}

bool IsCalled(std::string_view demangled, std::string_view name) {
  return AnyAtTopLevel(demangled, [&](size_t at) {
    return (at == 0 || demangled.substr(0, at).ends_with("::")) &&
           demangled.substr(at).starts_with(name) && EndsName(demangled.substr(at + name.size()));
  });
}

// The addresses of the symbols of one name.
struct NamedCode {
  std::set<uint64_t> entries;
  std::vector<uint64_t> cold_parts;
};

NamedCode FindNamed(const SymbolTable& symbols, std::string_view name) {
  const std::string_view identifier = LastIdentifier(name);
  NamedCode code;
  std::set<uint64_t> remainders;  // what partial inlining leaves, which the function itself calls
  for (const SymbolTable::Symbol& symbol : symbols.functions()) {
    if (symbol.name.find(identifier) == symbol.name.npos) continue;
    if (symbol.name != name && !IsCalled(Demangle(symbol.name), name)) continue;
    if (symbol.name.find(".cold") != symbol.name.npos) {
      code.cold_parts.push_back(symbol.address);
    } else if (symbol.name.find(".part.") != symbol.name.npos) {
      remainders.insert(symbol.address);
    } else {
      code.entries.insert(symbol.address);
    }
  }
  if (code.entries.empty()) code.entries = std::move(remainders);
  return code;
}

}  // namespace

FunctionsRequest::Reply FindFunctions(Binary& binary, const std::vector<std::string>& names) {
  binary.debug_file();  // it may hold the symbols
  FunctionsRequest::Reply reply;
  std::optional<std::vector<uint64_t>> data;
  for (uint32_t asked = 0; asked < names.size(); ++asked) {
    const NamedCode code = FindNamed(binary.symbols(), names[asked]);
    for (const uint64_t address : code.entries) {
      const std::optional<uint64_t> offset = binary.elf().OffsetOf(address);
      const SymbolTable::Symbol* best = binary.symbols().Find(address, address);
      if (!offset || best == nullptr) continue;
      const std::string name = binary.FoldedNameOf(*best).value_or(Demangle(best->name));
      ProbedFunction& function = reply.functions.emplace_back(
          ProbedFunction{.asked = asked, .name = name, .entry = *offset});
      if (binary.go() != nullptr && !binary.go()->Frames(address).empty()) {
        function.refusal = "a goroutine's stack moves, so its calls cannot be followed";
      } else {
        if (!data) data = DataInCode(binary);
        FindExits(binary, address, code.cold_parts, *data, function);
      }
    }
  }
  return reply;
}

MarksRequest::Reply FindMarks(const ElfFile& file) {
  constexpr uint32_t kSystemTapNote = 3;
  const auto padded = [](uint64_t bytes) { return (bytes + 3) & ~uint64_t{3}; };
  MarksRequest::Reply reply;
  const ElfFile::Section* notes = file.Find(".note.stapsdt");
  for (Cursor in(notes == nullptr ? "" : file.Stored(*notes)); in.More();) {
    const auto header = in.Read<Elf64_Nhdr>();
    in.Bytes(padded(header.n_namesz));
    Cursor note(in.Bytes(padded(header.n_descsz)));
    const auto address = note.Read<uint64_t>();
    note.Bytes(2 * sizeof(uint64_t));
    if (header.n_type != kSystemTapNote || note.Text() != "perfd") continue;
    const std::string_view probe = note.Text();
    const std::optional<uint64_t> offset = file.OffsetOf(address);
    // The note of a function that the linker dropped points at no nop.
    if (note.Text() != kInstructionSet.mark_arguments || !offset ||
        !file.BytesAt(address).starts_with(kInstructionSet.nop)) {
      continue;
    }
    if (probe == "span_begin") reply.begins.push_back(*offset);
    if (probe == "span_end") reply.ends.push_back(*offset);
  }
  return reply;
}

}  // namespace perfd
