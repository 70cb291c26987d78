#pragma once

#include "base/status.h"

namespace perfd {

// Answers the requests of proto/object/requests.h until the socket closes. If the sandbox failed,
// every answer is that error.
void ServeRequests(int socket, const absl::Status& sandbox);

}  // namespace perfd
