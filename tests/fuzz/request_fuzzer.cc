// Whatever a client sends, the daemon refuses it or gets options that are in range.
#include <cstdint>
#include <cstdlib>

#include "daemon/server/request.h"
#include "proto/control.pb.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto request = perfd::ParseRequest({reinterpret_cast<const char*>(data), size});
  if (!request.ok() || !request->has_capture()) return 0;
  const auto options = perfd::ToCaptureOptions(request->capture());
  if (!options.ok() || options->frequency_hz <= 0 || !(options->max_overhead_percent > 0) ||
      options->batch_interval_ns <= 0 || options->target.empty()) {
    std::abort();
  }
  return 0;
}
