#include "object/helper/demangle.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#define HAVE_DECL_BASENAME 1  // or libiberty declares it again, differently
#include <demangle.h>

#include <fmt/format.h>

#include "base/numbers.h"
#include "base/owner.h"
#include "base/text.h"
#include "base/utf8.h"

namespace perfd {
namespace {

constexpr std::string_view kCloneMarks[] = {".cold",     ".part.", ".isra.",   ".constprop.",
                                            ".lto_priv", ".llvm.", ".__uniq.", ".localalias"};

// The UTF-8 of a code point that is written in hexadecimal.
std::optional<std::string> CharacterIn(std::string_view digits) {
  const uint32_t code = NumberIn<uint32_t>(digits, 16).value_or(0);
  if (code < ' ' || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return std::nullopt;
  return Utf8Of(code);
}

// Replaces each `mark` that two hexadecimal digits follow with that byte.
std::string WithBytesUnescaped(std::string_view text, std::string_view mark) {
  std::string decoded;
  while (!text.empty()) {
    const bool marked = text.starts_with(mark) && text.size() >= mark.size() + 2;
    const uint32_t byte =
        marked ? NumberIn<uint32_t>(text.substr(mark.size(), 2), 16).value_or(0) : 0;
    decoded += byte != 0 ? static_cast<char>(byte) : text[0];
    text.remove_prefix(byte != 0 ? mark.size() + 2 : 1);
  }
  return decoded;
}

std::optional<std::string> RustEscape(std::string_view code) {
  constexpr std::pair<std::string_view, const char*> kEscapes[] = {
      {"SP", "@"}, {"BP", "*"}, {"RF", "&"}, {"LT", "<"},
      {"GT", ">"}, {"LP", "("}, {"RP", ")"}, {"C", ","}};
  for (const auto& [letters, character] : kEscapes) {
    if (code == letters) return character;
  }
  return code.starts_with('u') ? CharacterIn(code.substr(1)) : std::nullopt;
}

// In Rust's older scheme, libiberty leaves the rest of an identifier alone once it meets a
// character outside ASCII.
std::string WithRustUnescaped(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const size_t end = text[0] == '$' ? text.find('$', 1) : text.npos;
    const auto escaped = end == text.npos ? std::nullopt : RustEscape(text.substr(1, end - 1));
    if (escaped) {
      decoded += *escaped;
      text.remove_prefix(end + 1);
    } else if (text.starts_with("..")) {
      decoded += "::";
      text.remove_prefix(2);
    } else {
      decoded += text[0];
      text.remove_prefix(1);
    }
  }
  return decoded;
}

// z3bbU is a code point, Z3T is (,,) and Z3H is (#,,#). `code` lacks the z or Z.
std::optional<std::string> ZNumbered(char escape, std::string_view code) {
  constexpr uint32_t kLargestTuple = 64;
  const std::string_view digits = code.substr(0, code.size() - 1);
  if (escape == 'z') return code.ends_with('U') ? CharacterIn(digits) : std::nullopt;
  const std::optional<uint32_t> count = NumberIn<uint32_t>(digits, 10);
  if (!count || *count > kLargestTuple || code.ends_with('U')) return std::nullopt;
  const std::string commas(std::max(*count, 1U) - 1, ',');
  if (code.ends_with('T')) return "(" + commas + ")";
  return *count == 1 ? "(# #)" : "(#" + commas + "#)";
}

// GHC writes punctuation as z or Z and a letter.
std::optional<std::string> ZDecode(std::string_view text) {
  constexpr std::string_view kLower = "a&b|c^d$e=g>h#i.l<m-n!p+q'r\\s/t*u_v%zz";
  constexpr std::string_view kUpper = "L(R)M[N]C:ZZ";
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const char escape = text[i];
    if (escape != 'z' && escape != 'Z') {
      decoded += escape;
      continue;
    }
    const std::string_view pairs = escape == 'z' ? kLower : kUpper;
    const size_t at = ++i < text.size() ? pairs.find(text[i]) : pairs.npos;
    if (at != pairs.npos && at % 2 == 0) {
      decoded += pairs[at + 1];
      continue;
    }
    const size_t last = text.find_first_of("UTH", i);
    if (last == text.npos) return std::nullopt;
    const std::optional<std::string> numbered = ZNumbered(escape, text.substr(i, last + 1 - i));
    if (!numbered) return std::nullopt;
    decoded += *numbered;
    i = last;
  }
  return decoded;
}

// [package_]Module_name_info. C has such names too, so ask for a capital and an escape or `Main`.
std::optional<std::string> DemangleHaskell(std::string_view symbol) {
  std::vector<std::string_view> parts = Split(symbol, '_');
  if (parts.size() < 3 || (parts.back() != "info" && parts.back() != "slow")) return std::nullopt;
  parts.pop_back();
  if (parts.size() > 2 && parts.back() == "con") parts.pop_back();
  if (parts.size() > 3) return std::nullopt;
  const std::string_view module = parts[parts.size() - 2];
  const auto decoded_module = ZDecode(module);
  const auto decoded_name = ZDecode(parts.back());
  if (!decoded_module || !decoded_name || std::isupper(static_cast<uint8_t>(module[0])) == 0)
    return std::nullopt;
  const bool certain = module == "Main" || decoded_module->find('.') != std::string::npos ||
                       decoded_name->starts_with('$');
  if (!certain) return std::nullopt;
  return *decoded_module + "." + *decoded_name;
}

// camlStdlib__List__map_123, or camlStdlib__List.map_123 since OCaml 5.1. The number tells apart
// functions of one name, and is all that an anonymous one has.
std::optional<std::string> DemangleOcaml(std::string_view symbol) {
  if (!symbol.starts_with("caml") || symbol.size() < 5 || symbol[4] < 'A' || symbol[4] > 'Z')
    return std::nullopt;
  symbol.remove_prefix(4);
  const size_t stamp = symbol.rfind('_');
  const bool stamped = stamp != symbol.npos && NumberIn<uint32_t>(symbol.substr(stamp + 1), 10);
  if (!stamped && !symbol.ends_with("entry")) return std::nullopt;
  std::string name(stamped ? symbol.substr(0, stamp) : symbol);
  // A dot that the compiler wrote ends the path of modules.
  for (size_t from = 0;;) {
    const size_t at = name.find("__", from);
    if (at >= name.find('.', from) || at + 2 >= name.size()) break;
    name.replace(at, 2, ".");
    from = at + 1;
  }
  if (name.find('.') == name.npos) return std::nullopt;
  if (stamped && name.ends_with(".fun")) name += symbol.substr(stamp);
  return WithBytesUnescaped(name, "$");
}

// gfortran's __grid_MOD_solve, and flang's _QMgridPsolve. Both write the names in lower case. One
// outside a module only gains a '_', and so cannot be told from C's without DWARF.
std::optional<std::string> DemangleFortran(std::string_view symbol) {
  constexpr std::string_view kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  constexpr std::string_view kModule = "_MOD_";
  if (const size_t at = symbol.find(kModule, 3); symbol.starts_with("__") && at != symbol.npos) {
    if (symbol.find_first_of(kCapitals) != at + 1) return std::nullopt;
    return fmt::format("{}::{}", symbol.substr(2, at - 2), symbol.substr(at + kModule.size()));
  }
  if (!symbol.starts_with("_Q")) return std::nullopt;
  std::string name;
  for (symbol.remove_prefix(2); !symbol.empty();) {
    // A module, a submodule, a host, or the procedure itself.
    if (std::string_view("MSFP").find(symbol[0]) == symbol.npos) return std::nullopt;
    const std::string_view part = symbol.substr(1, symbol.find_first_of(kCapitals, 1) - 1);
    if (!part.empty()) name += fmt::format("{}{}", name.empty() ? "" : "::", part);
    symbol.remove_prefix(1 + part.size());
  }
  if (name.empty()) return std::nullopt;
  return name;
}

std::optional<std::string> DemangleWithLibiberty(const std::string& symbol) {
  Owned<char, std::free> decoded;
  if (symbol.starts_with("_D")) {
    decoded.reset(dlang_demangle(symbol.c_str(), DMGL_PARAMS));
  } else {
    // Rust's older scheme is valid C++ too, so it goes first.
    decoded.reset(rust_demangle(symbol.c_str(), DMGL_PARAMS));
    if (decoded && symbol.starts_with("_Z")) return WithRustUnescaped(decoded.get());
    if (!decoded)
      decoded.reset(cplus_demangle_v3(symbol.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP));
  }
  if (!decoded) return std::nullopt;
  return decoded.get();
}

}  // namespace

std::string_view WithoutSuffixes(std::string_view symbol) {
  size_t end = symbol.find('@', 1);
  for (const std::string_view mark : kCloneMarks) {
    const size_t at = symbol.find(mark, 1);
    if (at == symbol.npos) continue;
    const std::string_view rest = symbol.substr(at + mark.size());
    if (rest.empty() || rest[0] == '.' || std::isdigit(static_cast<uint8_t>(rest[0])) != 0) {
      end = std::min(end, at);
    }
  }
  return symbol.substr(0, end);
}

bool IsMangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R") || symbol.starts_with("_D");
}

std::string DemangleGo(std::string_view symbol) {
  // Type arguments may hold a struct's tags, in which a % is itself.
  const std::string_view path = symbol.substr(0, symbol.find('"'));
  return WithBytesUnescaped(path, "%") + std::string(symbol.substr(path.size()));
}

std::string Demangle(std::string_view symbol) {
  const std::string name(WithoutSuffixes(symbol));
  if (IsMangled(name)) return DemangleWithLibiberty(name).value_or(name);
  for (const auto scheme : {DemangleHaskell, DemangleOcaml, DemangleFortran}) {
    if (std::optional<std::string> decoded = scheme(name)) return *std::move(decoded);
  }
  return DemangleGo(name);
}

}  // namespace perfd
