// Every running capture, for the limit on their number and for `status`. Thread-safe.
#pragma once

#include <sys/types.h>

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/session/session.h"

namespace perfd {
namespace pb {
class DaemonStatus;
}

class Captures {
 public:
  explicit Captures(ObjectStore& objects) : objects_(objects) {}

  // `labels` go on later captures, under any of their own.
  void Configure(int64_t max_on_demand, const std::map<std::string, std::string>& labels,
                 const std::string& host);

  // As Session::Start. The capture is listed for as long as the session is held, which must not be
  // longer than this object lives.
  absl::StatusOr<std::shared_ptr<Session>> Start(CaptureOptions options, uid_t uid, BatchSink sink,
                                                 std::function<void(const absl::Status&)> finished);

  // With an owner, only theirs.
  void Describe(const std::optional<Owner>& owner, pb::DaemonStatus& status) const;

 private:
  struct Entry {
    uint64_t id = 0;
    uid_t uid = 0;
    CaptureOptions options;
    int64_t started_ns = 0;            // monotonic
    std::unique_ptr<Session> session;  // null while it starts and stops
  };
  using Position = std::list<Entry>::iterator;

  absl::StatusOr<Position> Reserve(CaptureOptions options, uid_t uid);
  void Remove(Position entry);

  ObjectStore& objects_;
  mutable std::mutex mutex_;
  std::list<Entry> entries_;
  uint64_t last_id_ = 0;
  int64_t max_on_demand_ = 0;
  std::map<std::string, std::string> labels_;
  std::string host_;
};

}  // namespace perfd
