// A runtime's offsets and registers can differ between instruction sets. So on arm64, perfd reads
// only the versions that `scripts/test arm64` runs.
#pragma once

#include <algorithm>
#include <string_view>

namespace perfd {

#ifdef __aarch64__
inline constexpr bool kOnArm64 = true;
#else
inline constexpr bool kOnArm64 = false;
#endif

// The tables of offsets are x86-64's, where a pthread_mutex_t is smaller by this much.
inline constexpr int kMutexGrowthBytes = kOnArm64 ? 8 : 0;

inline constexpr std::string_view kTriedOnArm64 =
    "Python 3.11, Perl 5.36, PHP 8.2, Ruby 3.1, Node 18 and Java 17 there, with glibc";

// `version` is as in perfd_interpreter. A JVM's is 0 until its process has been read.
constexpr bool IsTriedHere(std::string_view runtime, int version) {
  constexpr std::pair<std::string_view, int> kTried[] = {{"python", 11}, {"perl", 36}, {"php", 2},
                                                         {"ruby", 31},   {"node", 18}, {"java", 0},
                                                         {"java", 17},   {"go", 19}};
  return !kOnArm64 || std::ranges::count(kTried, std::pair(runtime, version)) != 0;
}

}  // namespace perfd
