// Who may ask. The token keeps out the machine's other users. `Host` and `Origin` keep out other
// sites in the user's own browser, even one whose name resolves to this machine.
#pragma once

#include "cli/serve/http_server.h"

namespace perfd {

class Gate {
 public:
  // `names` are what the server may be called, besides its own address and localhost.
  explicit Gate(std::vector<std::string> names);

  const std::string& token() const { return token_; }
  // What follows "/TOKEN/" in the path, or else kPermissionDenied.
  absl::StatusOr<std::string> Admit(const WebRequest& request) const;

 private:
  std::vector<std::string> names_;
  std::string token_;
};

}  // namespace perfd
