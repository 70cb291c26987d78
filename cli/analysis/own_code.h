// Tells the user's code from the libraries and the system beneath it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/tables.h"

namespace perfd {

// glibc 2.41 makes every blocking call through these, so they never tell one wait from another.
bool IsCancellationWrapper(std::string_view function);

// By frame: whether it is the user's own. With `paths` (--own), those whose source file or module
// is in one of them. Without, those that have a line, outside the system's, the languages' and the
// package managers' folders.
std::vector<bool> FindOwnCode(const Tables& tables, const std::vector<std::string>& paths = {});

// By stack: the part that ends in the frame that best stands for it. That is its deepest own
// frame. A stack with none falls back on the deepest name in the executable, or the library
// function that the executable called.
std::vector<StackId> FindPlaces(const Tables& tables, const std::vector<bool>& own_frames);

// The deepest named frame beneath a stack's place, short of the kernel and of what every program
// stands on. None if there is no such library's.
FrameId DeepestLibraryFrame(const Tables& tables, StackId stack, StackId place);

}  // namespace perfd
