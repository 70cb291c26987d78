"""The image under podman, and the DaemonSet's pod under a real kubelet and containerd."""

import http.server
import json
import subprocess
import unittest
from pathlib import Path
from unittest import mock

import clickhouse
import yaml
from ctl_case import BUILD, CtlCase
from guest_case import awaited, functions, samples_in, weight

RECIPES = Path(__file__).resolve().parents[3] / "packaging/kubernetes"
PREPARED = BUILD / "tests/guest/kubernetes"
PODMAN = ["podman", "--storage-driver=vfs", "--cgroup-manager=cgroupfs", "--events-backend=none"]
SHOP = 'FROM scratch\nCOPY shop /\nENTRYPOINT ["/shop"]\n'
CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/shop:1"
"""
# With no API server, it only runs the pods in its folder.
KUBELET = """apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: {work}/pods
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
enableServer: false
authentication: {{webhook: {{enabled: false}}}}
authorization: {{mode: AlwaysAllow}}
healthzPort: 0
resolvConf: ""
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
"""


def output_of(*words):
    return subprocess.check_output(words, text=True)


def static_pod(name, namespace, spec):
    """The guest has no network to give a pod, and a static one can have no secret."""
    spec["hostNetwork"] = True
    for volume in spec.get("volumes", []):
        if volume.pop("secret", None):
            volume["emptyDir"] = {}
    for container in spec["containers"]:
        container["imagePullPolicy"] = "Never"
    metadata = {"name": name, "namespace": namespace}
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


class Unavailable(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_error(503)

    def log_message(self, *words):
        """It would fill the test's output."""


class Node(CtlCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # This root lacks the libraries of the build's own.
        cls.enterClassContext(mock.patch("ctl_case.CTL", PREPARED / "unpacked/bin/perfd-ctl"))
        subprocess.run(["mount", "--make-rshared", "/"], check=True)
        (cls.work / "Shop").write_text(SHOP)
        for name, recipe in ("perfd", RECIPES / "Containerfile"), ("shop", cls.work / "Shop"):
            output_of(*PODMAN, "build", "-t", f"{name}:1", "-f", recipe, PREPARED / "context")

    def start(self, *words):
        log = self.work / f"{Path(words[0]).name}.log"
        process = subprocess.Popen(
            words, stdout=self.enterContext(log.open("w")), stderr=subprocess.STDOUT
        )
        self.enterContext(process)
        self.addCleanup(process.terminate)
        self.addCleanup(lambda: print(log.read_text()[-3000:]))  # CTest shows it after a failure

    def assert_in_shop(self, samples):
        longest = max(samples, key=lambda it: it["weight_ns"])
        self.assertTrue(longest["complete"])
        self.assertLessEqual({"main", "outer", "inner"}, set(functions(longest)))

    def test_the_image_profiles_another_container_under_podman(self):
        run = [*PODMAN, "run", "--rm", "--network=none"]
        shop = output_of(*run, "--detach", "shop:1").strip()
        self.addCleanup(output_of, *PODMAN, "kill", shop)
        run += [
            "--privileged",
            "--pid=host",
            "--cgroupns=host",
            f"--volume={self.work}:/out",
            "perfd:1",
        ]
        output_of(*run, "perfd-ctl", "record", "--all", "-F19", "-d2s", "-o/out/data")
        exported = output_of(*run, "perfd-ctl", "export", "/out/data", "--format=jsonl")
        self.assert_in_shop([it for it in samples_in(exported) if it["container"] == shop])

    def start_node(self):
        (self.work / "containerd.toml").write_text(CONTAINERD)
        self.start("containerd", "--config", self.work / "containerd.toml")
        for name in "perfd", "shop":
            output_of(*PODMAN, "save", "--quiet", "-o", self.work / name, f"{name}:1")
            output_of(
                "ctr",
                "--timeout=0",
                "--connect-timeout=5m",
                "-n",
                "k8s.io",
                "images",
                "import",
                self.work / name,
            )
        (self.work / "pods").mkdir()
        (self.work / "kubelet.yaml").write_text(KUBELET.format(work=self.work))
        flags = [f"--config={self.work}/kubelet.yaml", "--hostname-override=node-1"]
        self.start(PREPARED / "conda/bin/kubelet", *flags)

    def test_the_daemonsets_pod_labels_another_pod(self):
        self.start_node()
        spec = yaml.safe_load((RECIPES / "daemonset.yaml").read_text())["spec"]["template"]["spec"]
        daemon, shipper = spec["containers"]
        daemon["image"] = shipper["image"] = "localhost/perfd:1"
        daemon["command"].append("--max-overhead=100")  # emulation would shed all sampling
        shipper["command"][-1] = self.start_refusing_server()
        (self.work / "pods/perfd.json").write_text(static_pod("perfd", "perfd", spec))
        shop = {"containers": [{"name": "till", "image": "localhost/shop:1"}]}
        (self.work / "pods/shop.json").write_text(static_pod("shop", "web", shop))

        sockets = "*/volumes/*/socket/perfd.sock"
        (self.work / "sock").symlink_to(
            awaited(lambda: [*Path("/var/lib/kubelet/pods").glob(sockets)])[0]
        )

        def of_till():
            words = ["--since=1h", "--service=shop", "--label=container=till", "--format=jsonl"]
            return samples_in(self.run_ctl("export", "--socket=sock", *words).stdout)

        samples = awaited(lambda: weight(of_till()) > 10e9 and of_till())
        self.assert_in_shop(samples)
        labels = {"namespace": "web", "pod": "shop-node-1", "workload": "shop", "container": "till"}
        self.assertEqual(samples[-1]["labels"], {**labels, "service": "shop"})
        self.assertEqual(samples[-1]["host"], "node-1")
        awaited(lambda: json.loads(self.ctl("status", "--socket=sock", "--json"))["shippers"])

    def start_refusing_server(self):
        """The shipper keeps trying, and tells the daemon so."""
        server = http.server.HTTPServer(("127.0.0.1", 0), Unavailable)
        self.enterContext(clickhouse.serving(server))
        return f"http://127.0.0.1:{server.server_port}"


if __name__ == "__main__":
    unittest.main(verbosity=2)
