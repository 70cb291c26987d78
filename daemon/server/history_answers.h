// Answers to the three requests for history. control.proto says what each is sent.
#pragma once

#include "daemon/server/continuous.h"
#include "daemon/server/reply.h"

namespace perfd {
namespace pb {
class Request;
}

absl::Status AnswerFromHistory(const pb::Request& request, const std::optional<Owner>& owner,
                               Continuous& continuous, const Problems& problems, Reply& reply);

}  // namespace perfd
