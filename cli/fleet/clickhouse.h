// One ClickHouse server, over HTTP. Errors have the codes of http.h; a missing table or database
// is kNotFound.
#pragma once

#include <functional>
#include <string>

#include "base/units.h"
#include "cli/fleet/row_binary.h"
#include "cli/http/http.h"

namespace perfd {

struct FleetOptions {
  HttpOptions http;
  std::string database = "perfd";  // letters, digits and underscores
};
void DeclareFleetOptions(Flags& flags, FleetOptions& options);

class ClickHouse {
 public:
  static constexpr int64_t kQueryTimeoutNs = 10 * kMinute;

  static absl::StatusOr<ClickHouse> Create(const std::string& url, const FleetOptions& options);

  const std::string& url() const { return http_.url(); }
  const FleetOptions& options() const { return options_; }
  // The name with its database.
  std::string Table(std::string_view name) const;

  absl::Status Execute(const std::string& sql, int64_t timeout_ns = kQueryTimeoutNs);
  // Calls `read_row` once for each row. It must read every column.
  absl::Status Select(const std::string& sql, const std::function<void(RowReader&)>& read_row);
  // The same for an answer of any size, which waits in a temporary file. So `read_row` may be slow,
  // and may send queries of its own. An error from it stops the reading.
  absl::Status SelectMany(const std::string& sql,
                          const std::function<absl::Status(RowReader&)>& read_row);
  // The one UInt64 that a query gives.
  absl::StatusOr<uint64_t> SelectNumber(const std::string& sql);
  // Succeeds only when every shard has its rows. They are RowBinary, in the columns' order.
  absl::Status Insert(std::string_view table, std::string_view gzipped_rows);

  // The error for an answer that perfd's schema could not have given.
  absl::Status NotClickHouse() const;

 private:
  ClickHouse(HttpClient http, FleetOptions options)
      : http_(std::move(http)), options_(std::move(options)) {}

  absl::StatusOr<std::string> PostQuery(const std::string& sql, int answer_fd);
  absl::StatusOr<std::string> Post(const HttpRequest& request);
  absl::Status Failure(const HttpResponse& response) const;

  HttpClient http_;
  FleetOptions options_;
};

}  // namespace perfd
