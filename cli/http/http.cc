#include "cli/http/http.h"

#include <cstdlib>

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/http/curl.h"
#include "proto/tables.h"

namespace perfd {
namespace {

constexpr long kConnectTimeoutSeconds = 10;
constexpr size_t kMaxCredentialsBytes = 4096;
constexpr size_t kKeptStartBytes = 4096;  // enough for an error's message

// Errors do not repeat the URL, in case it holds a password.
absl::Status CheckUrl(std::string_view url) {
  if (url.find_first_of("@?#") != std::string_view::npos) {
    return absl::InvalidArgumentError(
        "a URL may hold no user, password or query; put USER:PASSWORD in a file, and give it to "
        "--credentials");
  }
  if (url.starts_with("http://") || url.starts_with("https://")) return absl::OkStatus();
  return absl::InvalidArgumentError("a URL must start with http:// or https://");
}

// Empty if there is none.
std::string_view FirstFilledLine(std::string_view text) {
  text = WithoutByteOrderMark(text);
  const size_t filled = text.find_first_not_of(" \t\v\f\r\n");
  if (filled == std::string_view::npos) return {};
  text.remove_prefix(text.find_last_of("\r\n", filled) + 1);
  return text.substr(0, text.find_first_of("\r\n"));
}

// "USER:PASSWORD", or empty if no file is given.
absl::StatusOr<std::string> ReadCredentials(std::string path) {
  if (const char* directory = std::getenv("CREDENTIALS_DIRECTORY"); directory && path.empty()) {
    path = fmt::format("{}/{}", directory, kCredentialName);
    if (access(path.c_str(), F_OK) != 0) path.clear();
  }
  if (path.empty()) return "";
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxCredentialsBytes);
  PERFD_TRY(WithRemedy(text.status(), "--credentials takes a file that holds USER:PASSWORD"));
  const std::string_view line = FirstFilledLine(*text);
  if (line.empty() || line == ":") {
    return absl::FailedPreconditionError(
        path + " holds no credentials; write USER:PASSWORD in it, or give no file to send none");
  }
  if (line.find('\0') != std::string_view::npos) {
    return absl::FailedPreconditionError(path + " is not plain text; write USER:PASSWORD in UTF-8");
  }
  if (line.find(':') != std::string_view::npos) return std::string(line);
  return absl::FailedPreconditionError(path + " has no colon; write USER:PASSWORD in it");
}

// Where an answer's body goes.
struct BodySink {
  std::string& text;
  int fd;
  absl::Status status;

  absl::Status Append(std::string_view bytes) {
    if (fd >= 0) {
      text += bytes.substr(0, kKeptStartBytes - text.size());
      return WithRemedy(WithContext(WriteAll(fd, bytes), "cannot save the server's answer"),
                        "set TMPDIR to a directory with more room");
    }
    if (text.size() + bytes.size() > kMaxHttpResponseBytes) {
      return absl::ResourceExhaustedError(
          fmt::format("the answer is larger than {}; narrow it with --service or --since",
                      FormatSize(kMaxHttpResponseBytes)));
    }
    text += bytes;
    return absl::OkStatus();
  }
};

size_t AppendToBody(char* bytes, size_t, size_t size_bytes, void* context) {
  auto& sink = *static_cast<BodySink*>(context);
  sink.status = sink.Append({bytes, size_bytes});
  return sink.status.ok() ? size_bytes : 0;
}

absl::Status TransferError(CURLcode code, const std::string& cause) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return absl::FailedPreconditionError(
          cause + "; use the name in the server's certificate, and give its CA with --ca-file");
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      return absl::FailedPreconditionError(cause + "; check the URL and its port");
    default:
      return absl::UnavailableError(cause + "; check the URL, and that the server is up");
  }
}

}  // namespace

struct HttpClient::Handle {
  explicit Handle(const Curl& functions) : curl(functions), easy(curl.easy_init()) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { curl.easy_cleanup(easy); }

  template <class Value>
  void Set(CURLoption option, Value value) {
    curl.easy_setopt(easy, option, value);
  }

  Curl curl;
  CURL* easy;
  char error[CURL_ERROR_SIZE] = {};
};

HttpClient::HttpClient() = default;
HttpClient::HttpClient(HttpClient&&) noexcept = default;
HttpClient& HttpClient::operator=(HttpClient&&) noexcept = default;
HttpClient::~HttpClient() = default;

void DeclareHttpOptions(Flags& flags, HttpOptions& options) {
  flags.Text("--credentials", "FILE", &options.credentials_file,
             "A file that holds the server's USER:PASSWORD");
  flags.Text("--ca-file", "FILE", &options.ca_file,
             "Trust these certificates, rather than the system's");
}

absl::StatusOr<HttpClient> HttpClient::Create(const std::string& url, const HttpOptions& options) {
  PERFD_TRY(CheckUrl(url));
  PERFD_ASSIGN(const std::string credentials, ReadCredentials(options.credentials_file));
  PERFD_ASSIGN(const Curl curl, LoadCurl());
  HttpClient client;
  client.url_ = url.substr(0, url.find_last_not_of('/') + 1);
  client.handle_ = std::make_unique<Handle>(curl);
  Handle& handle = *client.handle_;
  handle.Set(CURLOPT_ERRORBUFFER, handle.error);
  handle.Set(CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  handle.Set(CURLOPT_TCP_KEEPALIVE, 1L);  // a request may have no timeout
  handle.Set(CURLOPT_USERAGENT, "perfd");
  handle.Set(CURLOPT_WRITEFUNCTION, AppendToBody);
  if (!credentials.empty()) handle.Set(CURLOPT_USERPWD, credentials.c_str());
  if (!options.ca_file.empty()) {
    handle.Set(CURLOPT_CAINFO, options.ca_file.c_str());
    handle.Set(CURLOPT_CAPATH, nullptr);
  }
  return client;
}

absl::StatusOr<HttpResponse> HttpClient::Post(const HttpRequest& request) {
  Handle& handle = *handle_;
  const Curl& curl = handle.curl;
  curl_slist* headers = curl.slist_append(nullptr, "Expect:");  // saves a round trip
  const absl::Cleanup free_headers = [&] { curl.slist_free_all(headers); };
  for (const std::string& header : request.headers) curl.slist_append(headers, header.c_str());

  HttpResponse response;
  handle.Set(CURLOPT_URL, (url_ + request.path).c_str());
  handle.Set(CURLOPT_HTTPHEADER, headers);
  handle.Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  handle.Set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  handle.Set(CURLOPT_TIMEOUT, static_cast<long>(request.timeout_ns / kSecond));
  BodySink sink{response.body, request.answer_fd};
  handle.Set(CURLOPT_WRITEDATA, &sink);
  if (const CURLcode code = curl.easy_perform(handle.easy); code != CURLE_OK) {
    PERFD_TRY(sink.status);
    // The detailed text of other errors has timings, which would make each retry's look new.
    const char* cause = code == CURLE_PEER_FAILED_VERIFICATION && handle.error[0] != '\0'
                            ? handle.error
                            : curl.easy_strerror(code);
    return TransferError(code, fmt::format("{}: {}", url_, cause));
  }
  curl.easy_getinfo(handle.easy, CURLINFO_RESPONSE_CODE, &response.status);
  return response;
}

absl::Status HttpClient::Unauthorized() const {
  return absl::UnauthenticatedError(
      url_ + " refused the user or password; put USER:PASSWORD in the file given to --credentials");
}

absl::Status HttpClient::Failure(const HttpResponse& response, std::string_view product) const {
  const long status = response.status;
  if (status == 401 || status == 403) return Unauthorized();
  const std::string cause =
      fmt::format("{} answered {} ({})", url_, status, FirstLine(response.body));
  if (status == 400 || status == 413 || status == 422) return absl::DataLossError(cause);
  if (status == 408 || status == 429 || (status >= 500 && status != 501)) {
    return absl::UnavailableError(cause + "; see the server's log");
  }
  return absl::FailedPreconditionError(
      fmt::format("{}; check that the URL is that of {}'s HTTP port", cause, product));
}

std::string FirstLine(std::string_view body) {
  constexpr size_t kLongestBytes = 200;
  return ValidUtf8(body.substr(0, std::min(body.find_first_of("\r\n"), kLongestBytes)));
}

}  // namespace perfd
