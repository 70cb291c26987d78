// The helper's answer to each kind of request.
#pragma once

#include <string>
#include <string_view>

#include "object/helper/binary.h"
#include "object/protocol/requests.h"

namespace perfd {

// The encoded reply to an encoded request.
absl::StatusOr<std::string> AnswerRequest(Binary& binary, RequestKind kind, std::string_view bytes);

}  // namespace perfd
