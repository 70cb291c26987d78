#pragma once

#include <functional>
#include <string>

#include "fold/recording_writer.h"

namespace perfd {

// Lets `write` fill the file, or stdout if the path is empty or "-". An earlier file of that name
// is replaced only once the new one is whole.
absl::Status WriteOutput(const std::string& path,
                         const std::function<absl::Status(const ByteSink&)>& write);

}  // namespace perfd
