#include "cli/source/file_format.h"

#include <fmt/format.h>

namespace perfd {
namespace {

using std::operator""sv;

struct ForeignFormat {
  std::string_view name;
  std::string_view remedy;
};

constexpr ForeignFormat kPerfData{"perf's own format",
                                  "read it with `perf script -i FILE | perfd-ctl report -`"};
constexpr ForeignFormat kLegacyPprof{
    "pprof's legacy format", "convert it with `go tool pprof -proto PROGRAM FILE >out.pb.gz`"};
constexpr ForeignFormat kJfr{"a Java Flight Recorder (JFR) file",
                             "convert it to folded stacks with async-profiler's `jfrconv -o "
                             "collapsed FILE out.folded`, or as docs/formats.md shows"};
constexpr ForeignFormat kUtf16{"UTF-16 text", "convert it with `iconv -f UTF-16 -t UTF-8 FILE`"};
constexpr std::string_view kByJq = "convert it to folded stacks with jq, as docs/formats.md shows";
constexpr ForeignFormat kCpuProfile{"V8's .cpuprofile format", kByJq};
constexpr ForeignFormat kSpeedscope{"speedscope's JSON", kByJq};
constexpr ForeignFormat kJson{"JSON", "give a recording, a pprof file or folded stacks instead"};
constexpr ForeignFormat kCallgrind{"callgrind's format, which holds no stacks",
                                   "open it with KCachegrind or callgrind_annotate"};
constexpr ForeignFormat kArchive{"packed, and not by gzip", "unpack it first"};

constexpr std::pair<std::string_view, ForeignFormat> kSignatures[] = {
    {"PERFILE2", kPerfData},
    {"FLR\0"sv, kJfr},
    {"\xff\xfe", kUtf16},
    {"\xfe\xff", kUtf16},
    // gperftools' header is the words 0, 3 and 0, of 8 or 4 bytes.
    {"\0\0\0\0\0\0\0\0"sv, kLegacyPprof},
    {"\0\0\0\0\3\0\0\0"sv, kLegacyPprof},
    {"heap profile: ", kLegacyPprof},
    {"goroutine profile: total", kLegacyPprof},
    {"threadcreate profile: total", kLegacyPprof},
    {"--- contention", kLegacyPprof},
    {"--- mutex", kLegacyPprof},
    {"--- threadz", kLegacyPprof},
    {"# callgrind format", kCallgrind},
    {"PK\3\4", kArchive},
    {"\x28\xb5\x2f\xfd", kArchive},
    {"\xfd\x37zXZ", kArchive}};

absl::Status Refusal(const ForeignFormat& format) {
  return absl::FailedPreconditionError(fmt::format("this is {}; {}", format.name, format.remedy));
}

// A pprof file has small numbers and these field tags from its first bytes on.
bool LooksBinary(std::string_view bytes) {
  return bytes.substr(0, 64).find_first_of("\0\1\2\3\4\5\6\x08\x10\x12"sv) != bytes.npos;
}

// A folded stack can start with a brace too, as "{main}" does, but not with a key.
bool BeginsJson(std::string_view line) {
  line = Trimmed(line);
  if (line.starts_with('[')) line = Trimmed(line.substr(1));
  if (line.empty()) return true;
  const std::string_view rest = Trimmed(line.substr(1));
  return line.starts_with('{') && (rest.empty() || rest.starts_with('"'));
}

const ForeignFormat& FormatOfJson(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != text.npos; };
  if (has("\"shared\"") && has("\"profiles\"")) return kSpeedscope;
  return has("\"callFrame\"") && !has("\"traceEvents\"") ? kCpuProfile : kJson;
}

}  // namespace

absl::Status RefuseBySignature(std::string_view start) {
  for (const auto& [signature, format] : kSignatures) {
    if (start.starts_with(signature)) return Refusal(format);
  }
  return absl::OkStatus();
}

absl::StatusOr<ImportReader> ChooseReader(std::string_view bytes) {
  PERFD_TRY(RefuseBySignature(bytes));
  if (LooksBinary(bytes)) return ReadPprof;
  const std::string_view first_line = TextLines(bytes).Next();
  if (first_line.empty()) return ReadFolded;
  if (BeginsJson(first_line)) return Refusal(FormatOfJson(bytes));
  return BeginsPerfSample(first_line) ? ReadPerfScript : ReadFolded;
}

}  // namespace perfd
