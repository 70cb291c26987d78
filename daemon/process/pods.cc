#include "daemon/process/pods.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/text.h"
#include "daemon/process/cgroup.h"
#include "proto/model.h"

namespace perfd {
namespace {

constexpr size_t kMostLogNames = 100'000;
constexpr std::string_view kDigits = "0123456789";
// Kubernetes makes up suffixes from these, so that they spell no word.
constexpr std::string_view kRandomLetters = "bcdfghjklmnpqrstvwxz2456789";

std::vector<std::string> NamesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end;
       it != end && names.size() < kMostLogNames; it.increment(error)) {
    names.push_back(it->path().filename());
  }
  return names;
}

// From ".../podUID/...", or systemd's ".../kubepods-burstable-podUID.slice/...", where the uid has
// underscores for its dashes.
std::string PodUidOf(std::string_view cgroup) {
  const size_t pods = cgroup.find("kubepods");
  if (pods == cgroup.npos) return "";
  for (const std::string_view name : Split(cgroup.substr(pods), '/')) {
    const size_t at = name.starts_with("pod") ? 0 : name.find("-pod");
    if (at == name.npos) continue;
    std::string uid(name.substr(0, name.find('.')).substr(name.find("pod", at) + 3));
    std::ranges::replace(uid, '_', '-');
    return uid;
  }
  return "";
}

// Takes "-SUFFIX" off the name, if that is so long and of those letters.
bool RemoveSuffix(std::string_view& name, std::string_view letters, size_t fewest, size_t most) {
  const size_t dash = name.find_last_not_of(letters);
  const size_t count = name.size() - dash - 1;
  if (dash == name.npos || dash == 0 || name[dash] != '-' || count < fewest || count > most) {
    return false;
  }
  name = name.substr(0, dash);
  return true;
}

}  // namespace

std::string_view WorkloadOf(std::string_view pod) {
  if (!RemoveSuffix(pod, kRandomLetters, 5, 5)) {
    RemoveSuffix(pod, kDigits, 1, 4);                      // a StatefulSet's ordinal
  } else if (!RemoveSuffix(pod, kRandomLetters, 6, 10)) {  // a ReplicaSet's hash
    RemoveSuffix(pod, kDigits, 8, 8);                      // a CronJob's minute
  }
  return pod;
}

PodNames PodNames::Read(const std::string& logs) {
  PodNames names;
  for (const std::string& folder : NamesIn(logs + "/pods")) {  // NAMESPACE_POD_UID
    const std::vector<std::string_view> parts = Split(folder, '_');
    if (parts.size() != 3) continue;
    names.pods_[std::string(parts[2])] = {std::string(parts[0]), std::string(parts[1])};
  }
  for (const std::string& link : NamesIn(logs + "/containers")) {  // POD_NAMESPACE_CONTAINER-ID.log
    const std::string_view id = ContainerOf(std::string_view(link).substr(link.rfind('-') + 1));
    if (!id.empty()) names.stems_[std::string(id)] = link.substr(0, link.rfind('-'));
  }
  return names;
}

std::map<std::string, std::string> PodNames::LabelsOf(std::string_view cgroup,
                                                      std::string_view node) const {
  const auto found = pods_.find(PodUidOf(cgroup));
  if (found == pods_.end()) return {};
  const auto& [uid, pod] = *found;
  std::string workload(WorkloadOf(pod.name));
  // A static pod's uid is a hash, and its name ends in the node's.
  if (uid.find('-') == uid.npos && pod.name.ends_with("-" + std::string(node))) {
    workload = pod.name.substr(0, pod.name.size() - node.size() - 1);
  }
  std::map<std::string, std::string> labels = {{"namespace", pod.name_space},
                                               {"pod", pod.name},
                                               {"workload", workload},
                                               {std::string(kServiceLabel), workload}};
  if (const auto stem = stems_.find(ContainerOf(cgroup)); stem != stems_.end()) {
    labels["container"] = stem->second.substr(stem->second.rfind('_') + 1);
  }
  return labels;
}

bool PodNames::Lacks(std::string_view cgroup) const {
  const std::string uid = PodUidOf(cgroup);
  return !uid.empty() && (!pods_.contains(uid) || !stems_.contains(ContainerOf(cgroup)));
}

}  // namespace perfd
