#include "object/helper/demangle.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#define HAVE_DECL_BASENAME 1  // or libiberty declares it again, differently
#include <libiberty/demangle.h>

#include "base/owner.h"
#include "base/text.h"

namespace perfd {
namespace {

constexpr std::string_view kCloneMarks[] = {".cold",     ".part.", ".isra.",   ".constprop.",
                                            ".lto_priv", ".llvm.", ".__uniq.", ".localalias"};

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

// GHC writes punctuation as z or Z and a letter.
std::optional<std::string> ZDecode(std::string_view text) {
  constexpr std::string_view kLower = "a&b|c^d$e=g>h#i.l<m-n!p+q'r\\s/t*u_v%zz";
  constexpr std::string_view kUpper = "L(R)M[N]C:ZZ";
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != 'z' && text[i] != 'Z') {
      decoded += text[i];
      continue;
    }
    const std::string_view pairs = text[i] == 'z' ? kLower : kUpper;
    const size_t at = ++i < text.size() ? pairs.find(text[i]) : pairs.npos;
    if (at != pairs.npos && at % 2 == 0) {
      decoded += pairs[at + 1];
      continue;
    }
    // A tuple: Z3T is (,,) and Z3H is (#,,#).
    const size_t kind = text.find_first_not_of("0123456789", i);
    if (pairs != kUpper || kind == text.npos || kind == i || kind > i + 2) return std::nullopt;
    if (text[kind] != 'T' && text[kind] != 'H') return std::nullopt;
    const std::string commas(std::max(std::stoi(std::string(text.substr(i, kind - i))), 1) - 1,
                             ',');
    decoded += text[kind] == 'T' ? "(" + commas + ")" : "(#" + commas + "#)";
    i = kind;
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

}  // namespace

std::string Demangle(std::string_view symbol) {
  std::string name(WithoutSuffixes(symbol));
  Owned<char, std::free> decoded;
  if (name.starts_with("_Z") || name.starts_with("_R")) {
    // Rust's older scheme is valid C++ too, so it goes first.
    decoded.reset(rust_demangle(name.c_str(), DMGL_PARAMS));
    if (!decoded)
      decoded.reset(cplus_demangle_v3(name.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP));
  } else if (name.starts_with("_D")) {
    decoded.reset(dlang_demangle(name.c_str(), DMGL_PARAMS));
  }
  if (decoded) return decoded.get();
  return DemangleHaskell(name).value_or(name);
}

}  // namespace perfd
