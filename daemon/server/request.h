// Turns a client's bytes into a checked request. Nothing here touches the system.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "daemon/capture/options.h"

namespace perfd {
namespace pb {
class CaptureRequest;
class Request;
}  // namespace pb

// Refuses malformed bytes, another release's request, and values out of range.
absl::StatusOr<pb::Request> ParseRequest(std::string_view bytes);

absl::StatusOr<CaptureOptions> ToCaptureOptions(const pb::CaptureRequest& request);
absl::Status CheckCaptureOptions(const CaptureOptions& options);

// "pid 41", "cgroup /system.slice", "all processes".
std::string DescribeScope(const CaptureOptions& options);

}  // namespace perfd
