#pragma once

#include <string>
#include <string_view>

namespace perfd {

// The source's name for a symbol of C, C++, Rust, D, Go, Haskell, OCaml or a Fortran module. It has
// no return type, symbol version or Rust hash, and a compiler's clone (`f.cold`, `f.isra.0`) has
// its function's name. What cannot be decoded stays as it is.
std::string Demangle(std::string_view symbol);

// Without its version, and what marks it as a clone.
std::string_view WithoutSuffixes(std::string_view symbol);

// Whether it starts as the symbols of C++, Rust and D do.
bool IsMangled(std::string_view symbol);

// Go's linker writes some bytes of a package's path as %xx: gopkg.in/yaml%2ev2.
std::string DemangleGo(std::string_view symbol);

}  // namespace perfd
