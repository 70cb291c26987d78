"""Shipping to a real ClickHouse server when things go wrong."""

import gzip
import http.server
import os
import ssl
import subprocess
import unittest
import urllib.request
from unittest import mock

import clickhouse
from ctl_case import CtlCase, minutes_ago, require

require(clickhouse.SERVER.exists(), "needs the package clickhouse-server")

GZIP_START = b"\x1f\x8b\x08"


class WebSite(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(b"<html>Welcome</html>")

    def log_message(self, *_):
        pass


class Failures(CtlCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        [cls.server] = cls.enterClassContext(clickhouse.cluster(cls.work, 1))
        cls.url = cls.server.url
        text = "shop/1/shop/1 1s running main;parse x90"
        cls.files = [cls.recording(f"{n}.data", text, minutes_ago(n)) for n in (10, 20)]

    def setUp(self):
        self.server.query("DROP DATABASE IF EXISTS perfd")
        self.ctl("fleet", "init", self.url)

    def ship(self, url, *flags):
        return ["ship", "--clickhouse", url, *flags, *self.files]

    def relay(self, tls=None):
        relay = clickhouse.Relay(self.server.port, tls)
        self.enterContext(clickhouse.serving(relay))
        return relay

    def assert_all_arrived(self):
        self.assertEqual(self.totals("--fleet", self.url), self.totals(*self.files))

    def test_a_wrong_url(self):
        port = self.enterContext(clickhouse.reserved_port())
        self.assert_fails("check the URL", *self.ship(f"http://127.0.0.1:{port}"))
        self.assert_fails("check the URL", "report", "--fleet", f"http://127.0.0.1:{port}")
        self.assert_fails("http://", *self.ship(self.url.removeprefix("http://")), status=2)

    def test_a_url_of_something_else(self):
        for status in [200, 400, 404]:
            other = http.server.HTTPServer(("127.0.0.1", 0), WebSite)
            other.status = status
            with clickhouse.serving(other):
                self.assert_fails("HTTP port", *self.ship(f"http://127.0.0.1:{other.server_port}"))

    def test_a_missing_or_newer_schema(self):
        for words in [self.ship(self.url), ["report", "--fleet", self.url]]:
            self.assert_fails("fleet init", *words, "--database", "other")
        self.server.query("INSERT INTO perfd.schema (version) VALUES (3)")
        for words in [
            self.ship(self.url),
            ["fleet", "hosts", self.url],
            ["fleet", "init", self.url],
        ]:
            self.assert_fails("upgrade perfd", *words)

    def test_passwords_come_from_files_and_are_never_shown(self):
        path = self.work / "perfd-ship"
        ship = self.ship(self.url, "--credentials", path)
        path.write_text("shipper:wrong-secret\n")
        self.assertNotIn("secret", self.assert_fails("--credentials", *ship))
        with mock.patch.dict(os.environ, CREDENTIALS_DIRECTORY=str(self.work)):
            self.assert_fails("refused the user or password", *self.ship(self.url))
        for url in [self.url.replace("//", "//u:secret@"), self.url + "/?password=secret"]:
            self.assertNotIn(
                "secret", self.assert_fails("--credentials", *self.ship(url), status=2)
            )
        path.write_text(f"reader:{clickhouse.PASSWORD}")
        self.assert_fails("a user who may", *ship)
        self.ctl("report", "--fleet", self.url, "--credentials", path)

        path.write_bytes(f"\ufeffshipper:{clickhouse.PASSWORD}\r\n\r\n".encode())
        self.ctl(*ship)
        self.assert_all_arrived()

    def test_a_file_without_credentials_is_an_error(self):
        directory = self.work / "credentials"
        directory.mkdir()
        path = directory / "perfd-ship"
        for content in [
            b"",
            b"\n",
            b" \t\r\n\r\n",
            b"\xef\xbb\xbf",
            b":\n",
            "a:b".encode("utf-16"),
        ]:
            with self.subTest(content):
                path.write_bytes(content)
                for words in [self.ship(self.url), ["report", "--fleet", self.url]]:
                    error = self.assert_fails("write USER:PASSWORD", *words, "--credentials", path)
                    self.assertIn(str(path), error)
                with mock.patch.dict(os.environ, CREDENTIALS_DIRECTORY=str(directory)):
                    self.assert_fails("write USER:PASSWORD", *self.ship(self.url))
        self.assertEqual(self.totals("--fleet", self.url), {})

        path.write_text(f" \n\t\nshipper:{clickhouse.PASSWORD}\n")
        self.ctl(*self.ship(self.url, "--credentials", path))
        self.assert_all_arrived()

    def test_tls_is_verified(self):
        key, certificate = self.work / "key.pem", self.work / "ca.pem"
        request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -days 1".split()
        request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
        subprocess.run(request, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        url = self.relay(tls).url
        self.assert_fails("--ca-file", *self.ship(url))
        other_name = url.replace("127.0.0.1", "localhost")
        self.assert_fails("certificate", *self.ship(other_name, "--ca-file", certificate))
        self.ctl(*self.ship(url, "--ca-file", certificate))
        self.assert_all_arrived()

    def test_an_insert_whose_answer_is_lost_counts_once(self):
        relay = self.relay()
        losses = [False] * 3
        relay.on_answer = (
            lambda request: b"perfd.samples_v2%20" not in request or not losses or losses.pop()
        )
        self.ctl(*self.ship(relay.url))
        self.assertEqual(losses, [])
        self.assert_all_arrived()

    def test_a_rejected_batch_is_set_aside_and_the_next_goes_on(self):
        relay = self.relay()
        sent = bytearray()

        def spoil_one(piece):
            """The first body of samples, which may come after its headers, is no longer gzip."""
            before = len(sent)
            sent.extend(piece)
            request = sent.find(b"perfd.samples_v2%20")
            if request < 0 or sent.find(GZIP_START, request) < before:
                return piece
            return piece.replace(GZIP_START, b"bad")

        relay.on_request = spoil_one
        result = self.run_ctl(*self.ship(relay.url))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.totals("--fleet", self.url), self.totals(self.files[1]))

        [kept] = self.work.glob("state/perfd/*/rejected/*.samples_v2.rowbinary.gz")
        self.assertIn(str(kept), result.stderr)
        insert = b"INSERT INTO perfd.samples_v2 FORMAT RowBinary\n" + gzip.decompress(
            kept.read_bytes()
        )
        urllib.request.urlopen(self.url, insert).close()
        self.assert_all_arrived()

    def test_one_server_drops_expired_days(self):
        old = self.recording("old.data", "shop/1/shop/1 1s running main", minutes_ago(40 * 24 * 60))
        self.ctl("ship", "--clickhouse", self.url, old)
        self.ctl(*self.ship(self.url))
        self.assertEqual(self.totals("--fleet", self.url, "--since=99d"), self.totals(*self.files))

    def test_bad_usage(self):
        fleet = ["report", "--fleet", self.url]
        self.assert_fails("--process", *fleet, "--pid", "1", status=2)
        self.assert_fails("version=41", *fleet, "perfd.data", status=2)
        self.assert_fails("letters", *fleet, "--database", "a;b", status=2)
        self.assert_fails("whole days", "fleet", "init", self.url, "--retain", "1h", status=2)
        self.assert_fails("one of", "ship", status=2)


if __name__ == "__main__":
    unittest.main()
