#include "cli/symbolize/module_namer.h"

#include <fmt/format.h>

#include "object/client/advice.h"
#include "object/client/debug_files.h"
#include "object/client/naming.h"

namespace perfd {
namespace {

constexpr uint32_t kSymbolizeCpuLimitS = 120;

std::string_view FunctionAt(const Location& location) {
  return location.frames.empty() ? std::string_view() : location.frames[0].function;
}

}  // namespace

ModuleNamer::ModuleNamer(std::string helper_program, std::vector<std::string> debug_dirs,
                         std::unique_ptr<Debuginfod> servers, Warn warn)
    : helper_(std::move(helper_program), kSymbolizeCpuLimitS),
      debug_dirs_(std::move(debug_dirs)),
      servers_(std::move(servers)),
      warn_(std::move(warn)) {}

UniqueFd ModuleNamer::Downloaded(absl::StatusOr<UniqueFd> fetched) {
  if (fetched.ok()) return *std::move(fetched);
  if (!absl::IsNotFound(fetched.status()) && !std::exchange(warned_of_servers_, true)) {
    warn_(Message(fetched.status()));
  }
  return {};
}

ModuleNamer::MatchingFile ModuleNamer::Check(UniqueFd fd, const std::string& build_id) {
  if (!fd) return {};
  const auto described = helper_.Ask({.key = ++last_key_, .fd = fd.get()}, DescribeRequest{});
  if (!described.ok() || described->build_id != build_id) return {};
  return {std::move(fd), last_key_, described->has_code};
}

// The file that ran if it can be had, since it holds Go's table and the true offsets.
ModuleNamer::MatchingFile ModuleNamer::FindFile(const RecordedModule& module) {
  MatchingFile best = Check(OpenElf(module.path), module.build_id);
  const auto consider = [&](UniqueFd fd) {
    MatchingFile candidate = Check(std::move(fd), module.build_id);
    if (candidate.has_code || !best.fd) best = std::move(candidate);
  };
  for (FileQuery query{.build_id = module.build_id}; !best.has_code; ++query.skip) {
    UniqueFd fd = FindDebugFile(query, module.path, -1, debug_dirs_);
    if (!fd) break;
    consider(std::move(fd));
  }
  if (!best.fd && servers_) consider(Downloaded(servers_->Executable(module.build_id)));
  if (!best.fd && servers_) consider(Downloaded(servers_->DebugFile(module.build_id)));
  return best;
}

// A debug file on its own only implies where its code lay in the file that ran. If that is right,
// functions start where the recording says that they do.
absl::Status ModuleNamer::CheckLayout(const HelperFile& file, const RecordedModule& module) {
  std::vector<uint64_t> probes;
  for (const uint64_t entry : module.entries) probes.insert(probes.end(), {entry - 1, entry});
  PERFD_ASSIGN(const ObjectNames names, AskNames(helper_, file, probes));
  int64_t balance = 0;
  for (size_t i = 0; i < probes.size(); i += 2) {
    const std::string_view function = FunctionAt(names.locations[i + 1]);
    if (!function.empty()) balance += function != FunctionAt(names.locations[i]) ? 1 : -1;
  }
  if (balance >= 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "its debug file does not show how it was laid out; put the file that ran in a --debug-dir "
      "too");
}

// Some build systems give every program the same build id. The file that ran has unwind entries
// where the recording says.
absl::Status ModuleNamer::CheckEntries(const HelperFile& file, const RecordedModule& module) {
  const std::vector<uint64_t> entries(module.entries.begin(), module.entries.end());
  PERFD_ASSIGN(const ObjectNames names, AskNames(helper_, file, entries));
  if (std::ranges::equal(entries, names.locations, {}, {}, &Location::entry))
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the file that was found has its build id, but other code; put the file that ran in its "
      "place");
}

absl::StatusOr<ObjectNames> ModuleNamer::Name(const RecordedModule& module) {
  if (!IsBuildId(module.build_id)) {
    return absl::NotFoundError("it has no build id to match files by; link it with --build-id");
  }
  const MatchingFile found = FindFile(module);
  if (!found.fd) {
    return absl::NotFoundError(
        fmt::format("no file of build {} was found; give --debug-dir, or set DEBUGINFOD_URLS",
                    module.build_id));
  }
  bool servers_asked = false;  // in this search, and only after the local candidates
  const HelperFile file{
      found.key, found.fd.get(), [&](const FileQuery& query) {
        if (query.skip == 0) servers_asked = false;
        UniqueFd local = FindDebugFile(query, module.path, -1, debug_dirs_);
        if (local || !servers_ || query.build_id.empty() || std::exchange(servers_asked, true))
          return local;
        return Downloaded(servers_->DebugFile(query.build_id));
      }};
  PERFD_TRY(found.has_code ? CheckEntries(file, module) : CheckLayout(file, module));
  PERFD_ASSIGN(ObjectNames names, AskNames(helper_, file, module.offsets));
  if (names.advice.empty()) names.advice = AdviceFor(names.naming, module.path);
  return names;
}

}  // namespace perfd
