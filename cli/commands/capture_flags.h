// The flags of commands that capture. A new option is a field of pb::CaptureRequest, a flag here,
// and a line in daemon/server/request.cc.
#pragma once

#include "base/flags.h"

namespace perfd {
namespace pb {
class CaptureRequest;
}

// --pid, --cgroup and --all.
void DeclareScopeFlags(Flags& flags, pb::CaptureRequest* request);
// How many of those three were given.
int CountScopes(const pb::CaptureRequest& request);

// -F, --fork-depth, --max-overhead and the like.
void DeclareSamplingFlags(Flags& flags, pb::CaptureRequest* request);

void DeclareEventFlag(Flags& flags, pb::CaptureRequest* request);

// --span-function, --count-calls and --only-in-spans.
void DeclareOperationFlags(Flags& flags, pb::CaptureRequest* request);

}  // namespace perfd
