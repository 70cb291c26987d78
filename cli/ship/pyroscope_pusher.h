// Sends profiles to Pyroscope's push API, many in a request: since 2.0, each request waits for the
// server's next flush, which is 500 ms away.
//
// A refusal names no series, and the server may have stored any of the others. It does not
// deduplicate either, so a refused request is set aside and never repeated. To keep one series from
// taking others with it, those that the server has accepted travel apart from the rest. After a
// refusal, each of the rest travels alone.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "cli/http/http.h"
#include "cli/ship/sender.h"

namespace perfd {

inline constexpr size_t kMaxPushBytes = 1'500'000;  // unpacked; the burst is 2 MB

using SeriesLabels = std::map<std::string, std::string>;

struct PushedProfile {
  SeriesLabels labels;
  std::string pprof;  // gzipped
  size_t unpacked_bytes = 0;
  // Hashes of the series that the server makes of it: one for each set of labels on its samples.
  std::vector<size_t> series;
};

class PyroscopePusher {
 public:
  // `tenant` is empty for a server that has only one.
  PyroscopePusher(HttpClient http, std::string tenant)
      : http_(std::move(http)), tenant_(std::move(tenant)) {}

  std::string Name() const;

  // Starts on profiles that begin at this time.
  void Begin(int64_t begin_ns);
  // It may wait for Flush.
  absl::Status Add(const PushedProfile& profile, Sender& sender);
  absl::Status Flush(Sender& sender);
  // Whether the profiles since Begin have become too old for the server, and some were skipped.
  bool too_old() const { return too_old_; }

 private:
  struct Request {
    std::string body;
    size_t profiles = 0;
    size_t unpacked_bytes = 0;
    std::vector<size_t> series;
  };

  // Leaves it empty.
  absl::Status Deliver(Request& pending, Sender& sender);
  absl::Status Post(const Request& request);
  absl::Status CheckAnswer(const HttpResponse& response);

  HttpClient http_;
  std::string tenant_;
  absl::flat_hash_set<size_t> accepted_series_;
  Request of_accepted_;
  Request of_others_;
  int64_t begin_ns_ = 0;
  int64_t next_post_ns_ = 0;  // monotonic
  bool has_accepted_ = false;
  bool has_refused_ = false;
  bool too_old_ = false;
};

}  // namespace perfd
