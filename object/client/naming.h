// Naming a file's offsets through the helper, for the daemon and for `perfd-ctl symbolize`.
#pragma once

#include <span>
#include <string>

#include "object/client/helper_process.h"

namespace perfd {

// One location for each offset, in order. The advice is only what was wrong with the files.
absl::StatusOr<ObjectNames> AskNames(HelperProcess& helper, const HelperFile& file,
                                     std::span<const uint64_t> offsets);

// The installed Debian package that owns the file, or nothing. Reading every package's list takes
// too long, so this finds only a package whose name resembles the file's.
std::string DebianPackageOf(const std::string& path,
                            const std::string& dpkg_info = "/var/lib/dpkg/info");

// Why a sound file has no more names than `naming`, and what to do about it.
std::string AdviceFor(Naming naming, const std::string& path, const std::string& package);

}  // namespace perfd
