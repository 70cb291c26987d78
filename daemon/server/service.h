// What the daemon does for its clients, apart from how they reach it.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/server/continuous.h"
#include "daemon/server/event.h"
#include "daemon/server/own_processes.h"
#include "daemon/server/reply.h"
#include "daemon/server/settings.h"
#include "proto/control.pb.h"

namespace perfd {

// Any thread may call Answer. Configure and Tend are the main thread's.
class Service {
 public:
  explicit Service(ObjectStore& objects) : objects_(objects) {}

  // After an error the old settings stay.
  absl::Status Configure(const Settings& settings);
  // Housekeeping, for every few seconds. False if the daemon needs restarting.
  bool Tend();
  Problems& problems() { return problems_; }

  // Sends all but the last answer, which is the result. `closing` ends a capture early.
  absl::Status Answer(const pb::Request& request, const Caller& caller, Reply& reply,
                      const Event& closing);

 private:
  absl::Status Record(const pb::Request& request, const Caller& caller, Reply& reply,
                      const Event& closing);
  absl::Status Admit(const pb::Request& request, const Caller& caller);
  absl::Status SendStatus(const Caller& caller, Reply& reply);
  void DescribeOthersWork(pb::DaemonStatus& status);
  void NoteShipper(pb::Shipper shipper);

  ObjectStore& objects_;
  const int64_t started_ns_ = MonotonicNs();
  Problems problems_;
  Allowances allowances_;
  Captures captures_{objects_};
  Continuous continuous_{captures_, problems_};

  std::mutex mutex_;
  std::map<std::string, pb::Shipper> shippers_;  // by destination
};

}  // namespace perfd
