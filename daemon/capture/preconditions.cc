#include "daemon/capture/preconditions.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

namespace perfd {
namespace {

constexpr char kOverride[] = "PERFD_ALLOW_UNSAFE_KERNEL";

// The number after "6.1." in the text, or 0.
int PatchLevelIn(std::string_view text, std::string_view series) {
  const size_t at = text.find(series);
  if (at == std::string_view::npos) return 0;
  text.remove_prefix(at + series.size());
  return NumberIn<int>(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

absl::Status CheckFeatures(const KernelFeatures& kernel) {
  for (const KernelNeed* need : kernel.missing) {
    if (!need->is_essential()) continue;
    return absl::FailedPreconditionError(fmt::format(
        "this kernel lacks {}; boot one that is built with it, as Debian's are", need->option));
  }
  if (!kernel.dynamic_pointers) {
    return absl::FailedPreconditionError(
        fmt::format("Linux {} is too old for perfd's probes; boot 6.1 or later", kernel.release));
  }
  const char* allowed = secure_getenv(kOverride);
  if (HangsOnReadFromInterrupt(kernel) &&
      (allowed == nullptr || std::string_view(allowed) != "1")) {
    return absl::FailedPreconditionError(fmt::format(
        "sampling can hang this machine: Linux {} has a fault in HARDENED_USERCOPY; boot 6.1.36, "
        "6.3.10 or later, or with hardened_usercopy=off. If your kernel has commit d319f344561d, "
        "set {}=1 for perfd",
        kernel.release, kOverride));
  }
  return absl::OkStatus();
}

absl::Status CheckLockdown() {
  const std::string modes = ReadFile("/sys/kernel/security/lockdown").value_or("");
  if (modes.find("[confidentiality]") == std::string::npos) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the kernel is in lockdown (confidentiality), which forbids probes to read its memory; boot "
      "with lockdown=integrity");
}

// Another namespace's has other processes under our pids.
absl::Status CheckProc() {
  std::error_code error;
  if (std::filesystem::read_symlink("/proc/self", error) == std::to_string(getpid())) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "/proc belongs to another PID namespace than perfd's; mount this one's (mount -t proc proc "
      "/proc, or unshare --mount-proc)");
}

}  // namespace

bool HangsOnReadFromInterrupt(const KernelFeatures& kernel) {
  // Debian calls every 6.1 kernel 6.1.0, and gives the true level in its version.
  const auto is_before = [&](std::string_view series, int mended_level) {
    return kernel.release.starts_with(series) &&
           std::max(PatchLevelIn(kernel.release, series), PatchLevelIn(kernel.version, series)) <
               mended_level;
  };
  return kernel.hardened_usercopy &&
         (is_before("6.1.", 36) || kernel.release.starts_with("6.2.") || is_before("6.3.", 10));
}

absl::Status CheckPreconditions() {
  PERFD_TRY(CheckProc());
  PERFD_TRY(CheckLockdown());
  return CheckFeatures(ProbeKernelFeatures());
}

}  // namespace perfd
