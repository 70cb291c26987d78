#include "cli/fleet/clickhouse.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>

#include "base/file.h"

namespace perfd {
namespace {

constexpr int64_t kInsertTimeoutNs = 2 * kMinute;
constexpr size_t kPieceBytes = 64 << 10;

// ClickHouse answers 500 for bad data and for outages alike. Its own code tells them apart.
enum ServerCode {
  kCannotReadAllData = 33,
  kUnknownTable = 60,
  kUnknownDatabase = 81,
  kIncorrectData = 117,
  kTooLargeString = 131,
  kReadOnly = 164,
  kUnknownUser = 192,
  kWrongPassword = 193,
  kRequiredPassword = 194,
  kAddressNotAllowed = 195,
  kDatabaseAccessDenied = 291,
  kInflateFailed = 354,
  kAccessDenied = 497,
  kAuthenticationFailed = 516,
};

bool IsIdentifier(const std::string& name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, allowed);
}

// It has no name, so it goes when it is closed.
absl::StatusOr<UniqueFd> OpenTemporaryFile() {
  const char* variable = std::getenv("TMPDIR");
  const std::string directory = variable != nullptr && variable[0] != '\0' ? variable : "/tmp";
  std::string path = directory + "/perfd-fleet-XXXXXX";
  UniqueFd file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) {
    return WithRemedy(ErrnoError(directory), "set TMPDIR to a directory for the fleet's answer");
  }
  unlink(path.c_str());
  return file;
}

}  // namespace

void DeclareFleetOptions(Flags& flags, FleetOptions& options) {
  flags.Text("--database", "NAME", &options.database, "The ClickHouse database (default: perfd)");
  DeclareHttpOptions(flags, options.http);
}

absl::StatusOr<ClickHouse> ClickHouse::Create(const std::string& url, const FleetOptions& options) {
  if (!IsIdentifier(options.database)) {
    return absl::InvalidArgumentError("--database takes a name of letters, digits and underscores");
  }
  PERFD_ASSIGN(HttpClient http, HttpClient::Create(url, options.http));
  return ClickHouse(std::move(http), options);
}

std::string ClickHouse::Table(std::string_view name) const {
  return fmt::format("{}.{}", options_.database, name);
}

absl::Status ClickHouse::Execute(const std::string& sql, int64_t timeout_ns) {
  return Post({.path = "/", .body = sql, .timeout_ns = timeout_ns}).status();
}

absl::Status ClickHouse::Select(const std::string& sql,
                                const std::function<void(RowReader&)>& read_row) {
  PERFD_ASSIGN(const std::string rows, PostQuery(sql, /*answer_fd=*/-1));
  RowReader reader(rows);
  while (reader.more()) read_row(reader);
  return reader.overran() ? NotClickHouse() : absl::OkStatus();
}

absl::Status ClickHouse::SelectMany(const std::string& sql,
                                    const std::function<absl::Status(RowReader&)>& read_row) {
  PERFD_ASSIGN(const UniqueFd file, OpenTemporaryFile());
  PERFD_TRY(PostQuery(sql, file.get()).status());
  lseek(file.get(), 0, SEEK_SET);
  std::vector<char> piece(kPieceBytes);
  absl::StatusOr<size_t> size_bytes = 0;
  RowReader reader([&] {
    if (size_bytes.ok()) size_bytes = ReadSome(file.get(), piece);
    return std::string_view(piece.data(), size_bytes.value_or(0));
  });
  while (reader.more()) PERFD_TRY(read_row(reader));
  PERFD_TRY(WithContext(size_bytes.status(), "cannot read the saved answer"));
  return reader.overran() ? NotClickHouse() : absl::OkStatus();
}

absl::StatusOr<uint64_t> ClickHouse::SelectNumber(const std::string& sql) {
  std::vector<uint64_t> values;
  PERFD_TRY(Select(sql, [&](RowReader& row) { row.Get(values.emplace_back()); }));
  if (values.size() != 1) return NotClickHouse();
  return values[0];
}

absl::Status ClickHouse::Insert(std::string_view table, std::string_view gzipped_rows) {
  const std::string path = fmt::format(
      "/?insert_distributed_sync=1&query=INSERT%20INTO%20{}%20FORMAT%20RowBinary", Table(table));
  return Post({path, {"Content-Encoding: gzip"}, gzipped_rows, kInsertTimeoutNs}).status();
}

absl::StatusOr<std::string> ClickHouse::PostQuery(const std::string& sql, int answer_fd) {
  // Without the wait, a failure midway would come as text after a status of 200.
  return Post({.path = "/?wait_end_of_query=1",
               .body = sql + " FORMAT RowBinary",
               .timeout_ns = kQueryTimeoutNs,
               .answer_fd = answer_fd});
}

absl::StatusOr<std::string> ClickHouse::Post(const HttpRequest& request) {
  HttpRequest typed = request;
  typed.headers.emplace_back("Content-Type: application/octet-stream");
  PERFD_ASSIGN(HttpResponse response, http_.Post(typed));
  if (!response.ok()) return Failure(response);
  return std::move(response.body);
}

absl::Status ClickHouse::NotClickHouse() const {
  return absl::FailedPreconditionError(
      url() + " does not answer as ClickHouse does; give the URL of its HTTP port, often 8123");
}

absl::Status ClickHouse::Failure(const HttpResponse& response) const {
  int code = 0;
  if (std::sscanf(response.body.c_str(), "Code: %9d", &code) != 1) {
    return response.status == 400 ? NotClickHouse() : http_.Failure(response, "ClickHouse");
  }
  const std::string cause = fmt::format("{}: {}", url(), FirstLine(response.body));
  switch (code) {
    case kCannotReadAllData:
    case kIncorrectData:
    case kTooLargeString:
    case kInflateFailed:
      return absl::DataLossError(cause);
    case kUnknownTable:
    case kUnknownDatabase:
      return absl::NotFoundError(
          fmt::format("{} lacks perfd's schema in the database {}; run `perfd-ctl fleet init`",
                      url(), options_.database));
    case kUnknownUser:
    case kWrongPassword:
    case kRequiredPassword:
    case kAuthenticationFailed:
      return http_.Unauthorized();
    case kReadOnly:
    case kAddressNotAllowed:
    case kDatabaseAccessDenied:
    case kAccessDenied:
      return absl::PermissionDeniedError(cause + "; give --credentials of a user who may do this");
    default:
      return absl::UnavailableError(cause + "; see the server's log, and that all shards are up");
  }
}

}  // namespace perfd
