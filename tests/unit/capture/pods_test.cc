#include "daemon/process/pods.h"

#include <filesystem>

#include <gmock/gmock.h>

#include "tests/support/paths.h"

namespace perfd::test {
namespace {

using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

TEST(Pods, AWorkloadIsThePodsNameWithoutWhatKubernetesAdded) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"shop-7d9f8b6c5d-x2k4q", "shop"},
      {"kube-proxy-9zq7w", "kube-proxy"},
      {"postgres-0", "postgres"},
      {"backup-29123456-bq5tn", "backup"},
      {"api-v2-5c9b7d4f8-lmnpq", "api-v2"},
      {"by-hand", "by-hand"},
      {"my-redis", "my-redis"},
      {"node-agent-tzvwx", "node-agent"},
      {"-bcdfg", "-bcdfg"},
      {"", ""}};
  for (const auto& [pod, workload] : cases) EXPECT_EQ(WorkloadOf(pod), workload) << pod;
}

TEST(Pods, ACgroupOfEitherDriverGetsItsLabels) {
  const TempDir logs;
  const std::string id(64, 'a');
  const std::string hash(32, 'b');
  for (const std::string& name :
       {std::string("pods/web_shop-7d9f8b6c5d-x2k4q_0a1b-2c3d"), "pods/system_etcd-node-1_" + hash,
        "containers/shop-7d9f8b6c5d-x2k4q_web_side-car-" + id + ".log", std::string("pods/junk")}) {
    std::filesystem::create_directories(logs / name);
  }
  const PodNames names = PodNames::Read(logs.path());
  for (const std::string& cgroup :
       {"/kubepods/burstable/pod0a1b-2c3d/" + id,
        "/kubepods.slice/kubepods-pod0a1b_2c3d.slice/crio-" + id + ".scope",
        "/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod0a1b_2c3d.slice/"
        "cri-containerd-" +
            id + ".scope"}) {
    EXPECT_THAT(names.LabelsOf(cgroup, "node-1"),
                UnorderedElementsAre(Pair("namespace", "web"), Pair("pod", "shop-7d9f8b6c5d-x2k4q"),
                                     Pair("workload", "shop"), Pair("service", "shop"),
                                     Pair("container", "side-car")))
        << cgroup;
    EXPECT_FALSE(names.Lacks(cgroup));
  }
  EXPECT_EQ(names.LabelsOf("/kubepods/pod" + hash + "/x", "node-1").at("workload"), "etcd");
  EXPECT_TRUE(names.Lacks("/kubepods/podffff-0000/" + id));
  EXPECT_THAT(names.LabelsOf("/system.slice/podman.service", "node-1"), IsEmpty());
  EXPECT_FALSE(names.Lacks("/system.slice/podman.service"));
}

}  // namespace
}  // namespace perfd::test
