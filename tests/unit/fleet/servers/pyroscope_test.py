"""Pushes to a strict stand-in for Pyroscope, which decodes with protoc and go tool pprof.

It follows the server's source. From 2.0, an answer waits for the next flush. 1.x limits the active
series. A request's profiles succeed or fail each by itself, or in early 1.x up to the first
failure, and the answer does not say which failed.
"""

import ast
import collections
import functools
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
SERIES_LIMIT = b"""{"code":"resource_exhausted","message":"Maximum active series limit exceeded \
(3/3), reduce the number of active streams (reduce labels or reduce label values)"}"""
FLUSH_SECONDS = 0.5
Push = collections.namedtuple("Push", "labels tenant begin samples")


def decode_request(body):
    command = ["protoc", f"-I{HERE}", "--decode=PushRequest", HERE / "push.proto"]
    text = subprocess.check_output(command, input=body).decode()
    assert not re.search(r"^ *\d+[: ]", text, re.MULTILINE), "an unknown field"
    return [decode_series(each) for each in re.split(r"^series {$", text, flags=re.MULTILINE)[1:]]


def decode_series(text):
    fields = collections.defaultdict(list)
    for name, value in re.findall(r'^ *(\w+): (".*")$', text, re.MULTILINE):
        fields[name].append(ast.literal_eval("b" + value))
    [profile] = fields["raw_profile"]
    pairs = zip(fields["name"], fields["value"], strict=True)
    labels = {name.decode(): value.decode() for name, value in pairs}
    assert len(labels) == len(fields["name"]), "a repeated label"
    return labels, profile


@functools.cache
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
        answer = b"" if status == 200 else REFUSAL
        try:
            if status == 200:
                status, answer = self.take_request(body)
        except Exception as fault:
            self.server.faults.append(repr(fault))
            status, answer = 400, REFUSAL
        answer = self.server.text or answer
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def take_request(self, body):
        assert self.path == "/push.v1.PusherService/Push"
        assert self.headers["Content-Type"] == "application/proto"
        series = decode_request(body)
        self.server.requests.append([labels["service_name"] for labels, _ in series])
        assert 0 < sum(len(gzip.decompress(profile)) for _, profile in series) <= 2_000_000
        refusal = None
        for labels, profile in series:
            if not (refusal and self.server.stops_at_refusal):
                refusal = self.take_profile(labels, profile) or refusal
        if self.server.series_limit is None:
            time.sleep(FLUSH_SECONDS - time.monotonic() % FLUSH_SECONDS)
        return refusal or (200, b"")

    def take_profile(self, labels, profile):
        """Returns its refusal, if any."""
        kind, begin, samples = decode_profile(profile)
        sample_type = {"process_cpu": "cpu", "wall": "wall"}[labels["__name__"]]
        assert kind.startswith(f"{sample_type}/nanoseconds"), kind
        assert labels["service_name"] and len(labels) <= 28
        for name, value in labels.items():
            assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and len(value.encode()) <= 2048
        assert 0 < len(samples) <= 16_000 and all(0 < depth <= 1000 for _, depth, _ in samples)
        start = subprocess.check_output(["date", "+%s", "-d", " ".join(begin.split()[:3])])
        assert time.time() - int(start) < 3600
        assert (labels, begin) not in [(each.labels, each.begin) for each in self.server.pushes]
        if labels["service_name"] in self.server.invalid:
            return 400, REFUSAL
        active = self.server.active | {(*labels.items(), more) for _, _, more in samples}
        if self.server.series_limit is not None and len(active) > self.server.series_limit:
            return 429, SERIES_LIMIT
        self.server.active = active
        self.server.pushes.append(Push(labels, self.headers["X-Scope-OrgID"], begin, samples))
        return None

    def log_message(self, *_):
        pass


class Pyroscope(CtlCase):
    def setUp(self):
        self.server = http.server.HTTPServer(("127.0.0.1", 0), StandIn)
        self.server.pushes, self.server.faults, self.server.statuses = [], [], []
        self.server.requests, self.server.active, self.server.invalid = [], set(), set()
        self.server.text, self.server.series_limit, self.server.stops_at_refusal = None, None, False
        self.enterContext(clickhouse.serving(self.server))

    def tearDown(self):
        self.assertEqual(self.server.faults, [])

    def ship(self, text, minutes=10):
        file = self.recording("pushed.data", text, minutes_ago(minutes))
        return ["ship", "--pyroscope", f"http://127.0.0.1:{self.server.server_port}", file]

    def ship_minutes(self, *minutes):
        """In each minute, each of its services waits for a second. Returns the warnings."""
        files = []
        for at, services in enumerate(minutes):
            lines = [f"{name}/{n}/a/{n} 1s blocked:lock main" for n, name in enumerate(services, 1)]
            files.append(self.recording(f"{at}.data", "\n".join(lines), minutes_ago(20 - 2 * at)))
        url = f"http://127.0.0.1:{self.server.server_port}"
        result = self.run_ctl("ship", "--pyroscope", url, *files)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr.splitlines()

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

    def test_many_services_wait_for_few_flushes(self):
        services = [f"s{n}" for n in range(260)]
        self.assertEqual(self.ship_minutes(services), [])
        self.assertEqual(self.seconds(), {(name, "wall"): 1 for name in services})
        self.assertEqual(len(self.server.requests), 2)

    def test_retries_outages_and_sets_aside_what_is_refused(self):
        self.server.statuses = [429, 503, 200, 400]
        [warning] = self.ship_minutes("ab", "c", "ab")
        self.assertEqual(self.seconds(), {("a", "wall"): 2, ("b", "wall"): 2})
        [(labels, _)] = decode_request(Path(warning.split()[-1]).read_bytes())
        self.assertEqual((labels["service_name"], labels["__name__"]), ("c", "wall"))

    def test_series_past_the_limit_are_skipped_and_the_rest_count_once(self):
        self.server.series_limit = 3
        warnings = self.ship_minutes("bcdef", "bcdef", "abcd")
        self.assertEqual(self.seconds(), {(name, "wall"): 3 for name in "bcd"})
        # The first request, then e and f, then a.
        self.assertEqual(len(warnings), 4)
        for warning in warnings:
            self.assertIn("max_global_series_per_tenant", warning)
        self.assertIn(list("bcd"), self.server.requests)

    def test_a_new_series_does_not_take_accepted_ones_with_it(self):
        self.server.series_limit, self.server.stops_at_refusal = 3, True
        self.assertEqual(len(self.ship_minutes("bcd", "abcd", "abcd")), 2)
        self.assertEqual(self.seconds(), {(name, "wall"): 3 for name in "bcd"})

    def test_an_invalid_series_is_singled_out(self):
        self.server.invalid = {"b"}
        self.assertEqual(len(self.ship_minutes("abc", "abc", "abc")), 3)
        self.assertEqual(self.seconds(), {("a", "wall"): 3, ("c", "wall"): 3})
        self.assertEqual(self.server.requests[-2:], [["a", "c"], ["b"]])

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
