#include "daemon/tasks/go/layout.h"

#include <algorithm>

#include <fmt/format.h>

#include "daemon/runtime/tried_versions.h"

namespace perfd::go {
namespace {

constexpr uint32_t kOldestGo = 19;

struct WantedField {
  std::string_view name;
  uint64_t Layout::*offset;
  bool needed = true;
};
constexpr WantedField kWantedFields[] = {
    {"runtime.g.goid", &Layout::id},
    {"runtime.g.atomicstatus", &Layout::status},
    {"runtime.g.waitreason", &Layout::wait_reason},
    {"runtime.g.trackingSeq", &Layout::switches},
    {"runtime.g.m", &Layout::thread},
    {"runtime.g.sched", &Layout::saved},
    {"runtime.g.startpc", &Layout::start},
    {"runtime.g.gopc", &Layout::creator},
    {"runtime.g.labels", &Layout::labels},
    {"runtime.g.timer", &Layout::timer},
    {"runtime.g.waiting", &Layout::waiters},
    {"runtime.m.procid", &Layout::thread_id},
    {"runtime.timer.when", &Layout::timer_when},
    {"runtime.sudog.g", &Layout::waiter_goroutine},
    {"runtime.sudog.elem", &Layout::waiter_element},
    {"runtime.sudog.waitlink", &Layout::waiter_next},
    {"runtime.sudog.c", &Layout::waiter_channel},
    {"runtime.hchan.sendq", &Layout::channel_senders},
    {"runtime.pollDesc.fd", &Layout::poll_fd, false},
    {"runtime.pollDesc.rg", &Layout::poll_reader, false},
    {"runtime.pollDesc.wg", &Layout::poll_writer, false},
    {"poll.FD.Sysfd", &Layout::file_fd, false},
    {"poll.FD.pd", &Layout::file_poll, false},
    {"http.persistConn.conn", &Layout::http_connection, false},
    {"http.persistConn.closech", &Layout::http_closed, false},
};

// Where releases name one differently, a program has only one of the names.
constexpr std::pair<std::string_view, GoCodeRange Layout::*> kWantedFunctions[] = {
    {"runtime.main", &Layout::main},
    {"sync.(*Mutex).lockSlow", &Layout::lock},
    {"internal/sync.(*Mutex).lockSlow", &Layout::lock},
    {"sync.(*RWMutex).Lock", &Layout::lock_writing},
    {"internal/poll.runtime_Semacquire", &Layout::lock_file},
    {"sync.runtime_SemacquireMutex", &Layout::await_mutex},
    {"sync.(*WaitGroup).Wait", &Layout::await_group},
    {"net/http.(*persistConn).roundTrip", &Layout::http_1},
    {"net/http.(*http2ClientConn).RoundTrip", &Layout::http_2},
    {"net/http.(*http2ClientConn).roundTrip", &Layout::http_2},
};

absl::Status NoGoroutines(std::string_view why) {
  return absl::UnimplementedError(fmt::format(
      "{}, so its goroutines are not recorded; perfd reads Go 1.{} and later", why, kOldestGo));
}

}  // namespace

GoRuntimeRequest LayoutRequest() {
  GoRuntimeRequest request;
  for (const WantedField& field : kWantedFields) {
    const std::string_view type = field.name.substr(0, field.name.rfind('.'));
    if (request.structs.empty() || request.structs.back() != type)
      request.structs.emplace_back(type);
  }
  for (const auto& [name, range] : kWantedFunctions) request.functions.emplace_back(name);
  return request;
}

absl::StatusOr<Layout> LayoutFrom(GoRuntimeRequest::Reply reply) {
  if (reply.minor_version < kOldestGo) return NoGoroutines("is of an old or unknown Go");
  if (!IsTriedHere("go", static_cast<int>(reply.minor_version))) {
    return absl::UnimplementedError(
        "is of a Go that perfd has not been tested with on arm64, so its goroutines are not "
        "recorded; perfd reads Go 1.19 there");
  }
  Layout layout{reply.minor_version, reply.globals, reply.globals_bytes,
                std::move(reply.wait_reasons)};
  for (const WantedField& wanted : kWantedFields) {
    const auto found = std::ranges::find(reply.fields, wanted.name, &GoField::name);
    if (found == reply.fields.end() || found->offset > kMostGoroutineBytes - 2 * kWordBytes) {
      if (wanted.needed) return NoGoroutines(fmt::format("does not describe {}", wanted.name));
      continue;
    }
    layout.*wanted.offset = found->offset;
    if (wanted.name.starts_with("runtime.g.")) {
      layout.goroutine_bytes = std::max(layout.goroutine_bytes, found->offset + 2 * kWordBytes);
    }
  }
  reply.functions.resize(std::size(kWantedFunctions));
  for (size_t i = 0; i < reply.functions.size(); ++i) {
    if (reply.functions[i].end != 0) layout.*kWantedFunctions[i].second = reply.functions[i];
  }
  return layout;
}

}  // namespace perfd::go
