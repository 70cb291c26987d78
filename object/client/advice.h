// What to tell the user about a sound file that lacks names.
#pragma once

#include <string>
#include <string_view>

#include "base/naming.h"

namespace perfd {

// Why it has no more names than `naming`, and the remedy. Empty if it has them all.
std::string AdviceFor(Naming naming, std::string_view path);

// The same, where the package that holds its debug file is known.
std::string AdviceToInstall(Naming naming, std::string_view debug_package);

// Whether distributions put their files there.
bool IsSystemPath(std::string_view path);

}  // namespace perfd
