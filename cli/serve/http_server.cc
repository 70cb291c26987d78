#include "cli/serve/http_server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <sys/utsname.h>

#include <array>

#include <fmt/format.h>

#include "base/numbers.h"
#include "base/owner.h"

namespace perfd {
namespace {

constexpr unsigned kMostConnections = 64;
constexpr size_t kMostRequestBytes = 32 << 10;
constexpr unsigned kSilenceLimitS = 30;

// The token is in the address, so no other site may see that, or frame the page.
constexpr std::pair<const char*, const char*> kHeaders[] = {
    {"Cache-Control", "no-store"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Content-Security-Policy", "frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"}};

// Its address as a URL has it, and its port.
std::pair<std::string, std::string> LocalEnd(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof(address);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&address), size, host.data(), host.size(), port.data(),
              port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  std::string_view name = host.data();
  if (name.starts_with("::ffff:")) name.remove_prefix(name.rfind(':') + 1);
  return {name.find(':') == std::string_view::npos ? std::string(name) : fmt::format("[{}]", name),
          port.data()};
}

absl::StatusOr<UniqueFd> Listen(const std::string& listen) {
  const size_t colon = listen.rfind(':');
  const std::string port = listen.substr(colon + 1);
  std::string host = listen.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (colon == std::string::npos || !NumberIn<uint16_t>(port) ||
      getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) {
    return absl::InvalidArgumentError(fmt::format(
        "--listen: '{}' is not an IP address and a port, such as 127.0.0.1:8080 or [::1]:8080",
        listen));
  }
  const Owned<addrinfo, freeaddrinfo> address(found);
  UniqueFd socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return WithRemedy(ErrnoError("cannot listen on " + listen),
                      "choose another with --listen; port 0 is any free one");
  }
  return socket;
}

WebRequest RequestOn(MHD_Connection* connection, const char* path) {
  const int socket =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  WebRequest request{.path = path, .local_address = LocalEnd(socket).first};
  request.abandoned = [socket] {
    pollfd peer{socket, POLLRDHUP};
    return poll(&peer, 1, 0) > 0;
  };
  const auto add = [](void* to, MHD_ValueKind, const char* key, const char* value) {
    static_cast<WebRequest*>(to)->query.emplace_back(key, value == nullptr ? "" : value);
    return MHD_YES;
  };
  MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &request);
  const auto header = [&](const char* name) -> std::optional<std::string> {
    const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
  };
  request.host = header("Host");
  request.origin = header("Origin");
  return request;
}

// It answers as soon as the headers are in, so no body is ever read.
MHD_Result Respond(void* handler, MHD_Connection* connection, const char* path, const char* method,
                   const char*, const char*, size_t*, void**) {
  const bool reads = std::string_view(method) == "GET" || std::string_view(method) == "HEAD";
  auto answer = std::make_unique<WebResponse>(
      reads ? (*static_cast<HttpServer::Handler*>(handler))(RequestOn(connection, path))
            : WebResponse{.status = MHD_HTTP_METHOD_NOT_ALLOWED, .body = "this server only reads"});
  const unsigned status = answer->status;
  const char* type = answer->type;
  std::string& body = answer->body;
  const Owned<MHD_Response, MHD_destroy_response> response(
      MHD_create_response_from_buffer_with_free_callback_cls(
          body.size(), body.data(), [](void* sent) { delete static_cast<WebResponse*>(sent); },
          answer.release()));
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response.get(), "Content-Type", type);
  for (const auto& [name, value] : kHeaders) MHD_add_response_header(response.get(), name, value);
  return MHD_queue_response(connection, status, response.get());
}

}  // namespace

std::vector<std::string> WebRequest::All(std::string_view key) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : query) {
    if (name == key) values.push_back(value);
  }
  return values;
}

std::string WebRequest::Last(std::string_view key) const {
  const std::vector<std::string> values = All(key);
  return values.empty() ? "" : values.back();
}

std::string MachineName() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& listen,
                                                              Handler handler) {
  PERFD_ASSIGN(UniqueFd socket, Listen(listen));
  std::unique_ptr<HttpServer> server(new HttpServer(std::move(handler)));
  const auto [address, port] = LocalEnd(socket.get());
  server->authority_ =
      (address == "0.0.0.0" || address == "[::]" ? MachineName() : address) + ":" + port;
  server->on_loopback_ = address.starts_with("127.") || address == "[::1]";
  server->daemon_ = MHD_start_daemon(
      MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr,
      nullptr, Respond, &server->handler_, MHD_OPTION_LISTEN_SOCKET, socket.release(),
      MHD_OPTION_CONNECTION_LIMIT, kMostConnections, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
      kMostRequestBytes, MHD_OPTION_CONNECTION_TIMEOUT, kSilenceLimitS, MHD_OPTION_END);
  if (server->daemon_ == nullptr) return ErrnoError("cannot start the server");
  return server;
}

HttpServer::~HttpServer() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

}  // namespace perfd
