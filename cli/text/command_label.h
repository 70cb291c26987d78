// A command line short enough for a sentence: "cc1plus big.cc".
#pragma once

#include <string>
#include <string_view>

namespace perfd {

// Both lines are as Process::command has them. Of a long line, the words that the `parent`'s has
// too are the ones that a person wrote. The result is untrusted text.
std::string ShortCommand(std::string_view line, std::string_view parent, size_t columns);

}  // namespace perfd
