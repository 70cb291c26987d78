// A cache that is never emptied, beside a function that frees all that it takes.
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#pragma GCC diagnostic ignored "-Wattributes"  // clang-tidy does not know noipa

namespace {

std::map<int, std::string> cache;

[[gnu::noipa]] size_t Remember(int first, int count) {
  for (int key = first; key < first + count; ++key) cache[key] = std::string(2000, 'x');
  return count * (2000 + sizeof(decltype(cache)::value_type));
}

[[gnu::noipa]] long Summarize() {
  const std::vector<long> scratch(5'000'000, 1);
  return std::accumulate(scratch.begin(), scratch.end(), 0L);
}

}  // namespace

int main() {
  size_t bytes = 0;
  for (int round = 0; round < 40; ++round) {
    if (Summarize() == 0) return 1;
    bytes += Remember(round * 5000, 5000);
  }
  std::printf("Remember %zu\n", bytes);
}
