// Answers GET requests, within fixed bounds. Every other method is refused.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"

struct MHD_Daemon;

namespace perfd {

// All of it is untrusted.
struct WebRequest {
  std::string path;
  std::vector<std::pair<std::string, std::string>> query;  // decoded
  std::optional<std::string> host;                         // these two headers
  std::optional<std::string> origin;
  std::string local_address;        // that the client reached, as a URL has it
  std::function<bool()> abandoned;  // whether the client has gone

  std::vector<std::string> All(std::string_view key) const;
  std::string Last(std::string_view key) const;  // or empty
};

struct WebResponse {
  unsigned status = 0;
  const char* type = "text/plain; charset=utf-8";
  std::string body;
};

class HttpServer {
 public:
  // It is called on many threads.
  using Handler = std::function<WebResponse(const WebRequest&)>;

  // `listen` is ADDRESS:PORT, where port 0 is any that is free.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& listen,
                                                           Handler handler);
  // Waits for the answers that are under way.
  ~HttpServer();

  // "127.0.0.1:41234", or with the machine's name if it listens on every address.
  const std::string& authority() const { return authority_; }
  bool on_loopback() const { return on_loopback_; }

 private:
  explicit HttpServer(Handler handler) : handler_(std::move(handler)) {}

  Handler handler_;
  std::string authority_;
  bool on_loopback_ = false;
  MHD_Daemon* daemon_ = nullptr;
};

std::string MachineName();

}  // namespace perfd
