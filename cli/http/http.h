// POST over HTTP or verified HTTPS. The codes of errors say what to do next, here and in all that
// is built on it: kUnavailable may pass, so try again; kDataLoss is a body that will never be
// accepted; anything else needs a person.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/flags.h"
#include "base/status.h"

namespace perfd {

struct HttpOptions {
  std::string credentials_file;  // by default, the systemd credential kCredentialName if it is set
  std::string ca_file;
};
void DeclareHttpOptions(Flags& flags, HttpOptions& options);

inline constexpr std::string_view kCredentialName = "perfd-ship";
inline constexpr size_t kMaxHttpResponseBytes = size_t{1} << 30;
inline constexpr int64_t kNoHttpTimeout = 0;

struct HttpRequest {
  std::string path;  // after the server's URL, with any query
  std::vector<std::string> headers;
  std::string_view body;
  int64_t timeout_ns = kNoHttpTimeout;
  // If set, the answer's body is written here, whatever its size. The response has only its start.
  int answer_fd = -1;
};

struct HttpResponse {
  long status = 0;
  std::string body;

  bool ok() const { return status / 100 == 2; }
};

// One server, over a connection that is kept between requests.
class HttpClient {
 public:
  // Makes no request. A URL that holds credentials is refused, so `url` is safe to show.
  static absl::StatusOr<HttpClient> Create(const std::string& url, const HttpOptions& options);
  HttpClient(HttpClient&&) noexcept;
  HttpClient& operator=(HttpClient&&) noexcept;
  ~HttpClient();

  const std::string& url() const { return url_; }

  // Any answer is a result, whatever its status.
  absl::StatusOr<HttpResponse> Post(const HttpRequest& request);
  // The error for an answer that is not ok, judged by its status. `product` names what should be
  // at the URL.
  absl::Status Failure(const HttpResponse& response, std::string_view product) const;
  absl::Status Unauthorized() const;

 private:
  struct Handle;
  HttpClient();

  std::string url_;
  std::unique_ptr<Handle> handle_;
};

// The start of a server's message, as one line.
std::string FirstLine(std::string_view body);

}  // namespace perfd
