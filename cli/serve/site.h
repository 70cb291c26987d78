// The page, and the two answers that it asks for: `overview` and `profile`. Thread-safe.
#pragma once

#include <mutex>

#include "cli/serve/archive.h"
#include "cli/serve/gate.h"

namespace perfd {

class WebSite {
 public:
  WebSite(Archive archive, Gate gate) : archive_(std::move(archive)), gate_(std::move(gate)) {}

  WebResponse Answer(const WebRequest& request);

 private:
  absl::StatusOr<WebResponse> Route(const WebRequest& request);
  absl::StatusOr<std::string> AnswerOverview(const WebRequest& request) const;
  absl::StatusOr<std::string> AnswerProfile(const WebRequest& request) const;

  const Archive archive_;
  const Gate gate_;
  // One of each kind runs at a time, so that memory does not grow with the number of browsers.
  std::timed_mutex overview_turn_;
  std::timed_mutex profile_turn_;
};

}  // namespace perfd
