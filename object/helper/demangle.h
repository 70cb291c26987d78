#pragma once

#include <string>
#include <string_view>

namespace perfd {

// The source's name for a symbol of C, C++, Rust, D or Haskell. It has no return type, symbol
// version or Rust hash, and a compiler's clone (`f.cold`, `f.isra.0`) has its function's name.
// What cannot be decoded stays as it is.
std::string Demangle(std::string_view symbol);

}  // namespace perfd
