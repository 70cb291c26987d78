#include <string_view>

#include "tests/stacks/hostile.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static perfd::test::HostileTarget target;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (!target.UnwindsSafely(bytes) || !perfd::test::StepsSafely(bytes)) __builtin_trap();
  return 0;
}
