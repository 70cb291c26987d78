// Which Kubernetes pod and container a cgroup belongs to. The kubelet writes that into the names of
// its log files, whatever the runtime, so nothing has to be asked of either.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace perfd {

class PodNames {
 public:
  // From `pods` and `containers` in the folder, such as /var/log.
  static PodNames Read(const std::string& logs);

  // "namespace", "pod", "workload", "service" and "container", or as many as are known.
  std::map<std::string, std::string> LabelsOf(std::string_view cgroup, std::string_view node) const;
  // Whether the cgroup is of a pod, and a newer reading might say more about it.
  bool Lacks(std::string_view cgroup) const;

 private:
  struct Pod {
    std::string name_space;
    std::string name;
  };

  std::map<std::string, Pod> pods_;                        // by uid
  std::map<std::string, std::string, std::less<>> stems_;  // "POD_NAMESPACE_CONTAINER", by id
};

// The Deployment, DaemonSet, StatefulSet, Job or CronJob that a pod's name was made from.
std::string_view WorkloadOf(std::string_view pod);

}  // namespace perfd
