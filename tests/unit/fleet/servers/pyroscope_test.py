"""Pushes to a strict stand-in for Pyroscope, which decodes with protoc and go tool pprof."""

import ast
import collections
import gzip
import http.server
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import clickhouse
from ctl_case import CtlCase, minutes_ago, require

require(shutil.which("go") and shutil.which("protoc"), "needs golang-go and protobuf-compiler")

HERE = Path(__file__).parent
REFUSAL = b'{"code":"invalid_argument","message":"refused"}'
Push = collections.namedtuple("Push", "labels tenant begin samples")


def decode_request(body):
    command = ["protoc", f"-I{HERE}", "--decode=PushRequest", HERE / "push.proto"]
    text = subprocess.check_output(command, input=body).decode()
    assert not re.search(r"^ *\d+[: ]", text, re.MULTILINE), "an unknown field"
    fields = collections.defaultdict(list)
    for name, value in re.findall(r'^ *(\w+): (".*")$', text, re.MULTILINE):
        fields[name].append(ast.literal_eval("b" + value))
    [profile] = fields["raw_profile"]
    pairs = zip(fields["name"], fields["value"], strict=True)
    labels = {name.decode(): value.decode() for name, value in pairs}
    assert len(labels) == len(fields["name"]), "a repeated label"
    return labels, profile


def decode_profile(profile):
    """The type, the start, and each sample's nanoseconds, depth and labels."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(profile)
        file.flush()
        command = ["go", "tool", "pprof", "-raw", "-symbolize=none", file.name]
        text = subprocess.check_output(command, text=True, errors="strict")
    begin = re.search(r"^Time: (.*)$", text, re.MULTILINE)[1]
    kind, listing = text.split("Samples:\n")[1].split("Locations\n")[0].split("\n", 1)
    rows = re.findall(r"^ *(\d+): ([\d ]*)\n(?: +(\w+:\[.*)\n)?", listing, re.MULTILINE)
    return kind, begin, [(int(ns), len(ids.split()), labels) for ns, ids, labels in rows]


class StandIn(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        try:
            if status == 200:
                self.accept(body)
        except Exception as fault:
            self.server.faults.append(repr(fault))
            status = 400
        answer = self.server.text or (b"" if status == 200 else REFUSAL)
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def accept(self, body):
        assert self.path == "/push.v1.PusherService/Push"
        assert self.headers["Content-Type"] == "application/proto"
        labels, profile = decode_request(body)
        kind, begin, samples = decode_profile(profile)
        sample_type = {"process_cpu": "cpu", "wall": "wall"}[labels["__name__"]]
        assert kind.startswith(f"{sample_type}/nanoseconds"), kind
        assert labels["service_name"] and len(labels) <= 28
        for name, value in labels.items():
            assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and len(value.encode()) <= 2048
        assert len(gzip.decompress(profile)) <= 2_000_000
        assert 0 < len(samples) <= 16_000 and all(0 < depth <= 1000 for _, depth, _ in samples)
        start = subprocess.check_output(["date", "+%s", "-d", " ".join(begin.split()[:3])])
        assert time.time() - int(start) < 3600
        assert (labels, begin) not in [(each.labels, each.begin) for each in self.server.pushes]
        self.server.pushes.append(Push(labels, self.headers["X-Scope-OrgID"], begin, samples))

    def log_message(self, *_):
        pass


class Pyroscope(CtlCase):
    def setUp(self):
        self.server = http.server.HTTPServer(("127.0.0.1", 0), StandIn)
        self.server.pushes, self.server.faults, self.server.statuses = [], [], []
        self.server.text = None
        self.enterContext(clickhouse.serving(self.server))

    def tearDown(self):
        self.assertEqual(self.server.faults, [])

    def ship(self, text, minutes=10):
        file = self.recording("pushed.data", text, minutes_ago(minutes))
        return ["ship", "--pyroscope", f"http://127.0.0.1:{self.server.server_port}", file]

    def seconds(self):
        totals = collections.Counter()
        for push in self.server.pushes:
            key = push.labels["service_name"], push.labels["__name__"]
            totals[key] += sum(ns for ns, _, _ in push.samples)
        return {key: ns / 1e9 for key, ns in totals.items()}

    def test_cpu_and_wall_profiles_per_service(self):
        text = """label=app.kubernetes.io/version=41
            shop/1/a/1 1s running main;parse x3
            shop/1/b/2 70s blocked:disk main;fsync
            shop/1/b/2 1s running - cut=unsampled
            cron/3/cron/3 5s blocked:sleep main"""
        self.ctl(*self.ship(text), "--tenant", "team-a")
        expected = {("shop", "process_cpu"): 4, ("shop", "wall"): 74, ("cron", "wall"): 5}
        self.assertEqual(self.seconds(), expected)
        last = self.server.pushes[-1]
        self.assertEqual(last.tenant, "team-a")
        self.assertEqual(last.labels["app_kubernetes_io_version"], "41")
        self.assertIn((70 * 10**9, 2, "reason:[disk] state:[blocked]"), last.samples)

    def test_too_many_labels_samples_frames_and_bytes(self):
        lines = [f"label={n}-é=x{'é' * 2000}" for n in range(40)] + ["label=__name__=x"]
        lines += [f"wide/1/a/1 1ms blocked:lock main;f{n}" for n in range(20_000)]
        lines += [f"long/2/a/2 1ms blocked:lock main;{n:x>10000}" for n in range(250)]
        lines += ["deep/3/a/3 1s blocked:lock " + ";".join(["recurse"] * 5000)]
        self.ctl(*self.ship("\n".join(lines)))
        expected = {("wide", "wall"): 20, ("long", "wall"): 0.25, ("deep", "wall"): 1}
        self.assertEqual(self.seconds(), expected)

    def test_retries_outages_and_sets_aside_what_is_refused(self):
        self.server.statuses = [429, 503, 200, 400]
        result = self.run_ctl(*self.ship("a/1/a/1 1s running main\nb/2/b/2 2s blocked:lock main"))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.seconds(), {("a", "process_cpu"): 1, ("b", "wall"): 2})
        labels, _ = decode_request(Path(result.stderr.split()[-1]).read_bytes())
        self.assertEqual((labels["service_name"], labels["__name__"]), ("a", "wall"))

    def test_stops_when_a_person_is_needed(self):
        ship = self.ship("a/1/a/1 1s running main")
        self.server.statuses = [401, 404]
        self.assert_fails("--credentials", *ship)
        self.assert_fails("Pyroscope's HTTP port", *ship)
        self.assert_fails("--tenant", *ship, "--tenant", "a\r\nX-Other: b", status=2)
        self.assertEqual(self.server.pushes, [])

    def test_another_kind_of_server_is_not_taken_at_its_word(self):
        ship = self.ship("a/1/a/1 1s running main")
        self.server.statuses = [400, 203]
        for self.server.text in [b"Client sent an HTTP request to an HTTPS server.", b"<html>"]:
            self.assert_fails("does not answer as Pyroscope does", *ship)

    def test_skips_what_is_too_old(self):
        result = self.run_ctl(*self.ship("a/1/a/1 1s running main", minutes=61))
        self.assertIn("older than an hour", result.stderr)
        self.assertEqual(self.server.pushes, [])


if __name__ == "__main__":
    unittest.main()
