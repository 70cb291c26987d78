// The client's side of perfd-object, the confined program that parses ELF and DWARF.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include "object/protocol/channel.h"

namespace perfd {

// The file that a request is about.
struct HelperFile {
  uint64_t key = 0;  // never used again for other contents
  int fd = -1;
  std::function<UniqueFd(const FileQuery&)> find;  // its debug files; may be empty
};

// The path of perfd-object: beside this program, or where it is installed relative to it.
absl::StatusOr<std::string> FindHelperProgram();

// Runs the program as a helper that talks over `socket`.
absl::StatusOr<pid_t> SpawnHelper(const std::string& program, int socket);
using SpawnFunction = std::function<decltype(SpawnHelper)>;

// One helper, started on demand and again after it dies. Thread-safe: requests take turns.
class HelperProcess {
 public:
  struct Usage {
    int64_t cpu_ns = 0;  // with that of its dead predecessors
    int64_t rss_bytes = 0;
    int64_t failures = 0;
  };

  // Each request may use `cpu_limit_s` of CPU time, and a few times that of elapsed time.
  HelperProcess(std::string program, uint32_t cpu_limit_s, SpawnFunction spawn = SpawnHelper)
      : program_(std::move(program)), cpu_limit_s_(cpu_limit_s), spawn_(std::move(spawn)) {}
  ~HelperProcess() { Stop(); }

  // The reply is well-formed, and otherwise untrusted. kUnavailable and kDeadlineExceeded may pass;
  // any other error is the file's fault.
  template <class Request>
  absl::StatusOr<typename Request::Reply> Ask(const HelperFile& file, const Request& request) {
    PERFD_ASSIGN(const std::string reply, Exchange(file, Request::kKind, wire::Encode(request)));
    return wire::Decode<typename Request::Reply>(reply);
  }

  // Has it free what it has not used lately, unless it is busy.
  void Trim();

  Usage usage() const;
  int64_t cpu_ns() const;

 private:
  absl::StatusOr<std::string> Exchange(const HelperFile& file, RequestKind kind,
                                       std::string request);
  absl::StatusOr<Packet> Converse(const HelperFile& file, std::string_view envelope);
  absl::Status Start();
  int Stop();  // its wait status

  const std::string program_;
  const uint32_t cpu_limit_s_;
  const SpawnFunction spawn_;
  std::mutex mutex_;
  UniqueFd socket_;
  std::atomic<pid_t> pid_ = 0;
  std::atomic<int64_t> dead_cpu_ns_ = 0;
  std::atomic<int64_t> failures_ = 0;
};

}  // namespace perfd
