"""What `perfd-ctl serve` answers, and what it refuses, with no browser."""

import socket
import unittest
from concurrent.futures import ThreadPoolExecutor

from ctl_case import CtlCase
from served import serve

START = 1_700_000_000
START_US = START * 10**6
# The database runs half of the time. From 100 s to 110 s it waits for the disk instead.
HALF = "db/7/db/7 500ms running main@{source}:2\ndb/7/db/7 500ms blocked:poll main;poll exact\n"
NIGHT = (
    "label=version=41\nlabel=service=shop\ncgroup=/system.slice/shop.service\n"
    + HALF * 100
    + "db/7/db/7 10s blocked:disk main;fsync exact\n"
    + HALF * 10
    + "cron/8/cron/8 120s blocked:sleep main;pause exact kind=for-work"
)


class ServerTest(CtlCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for folder in ("src", "other"):
            (cls.work / folder).mkdir()
        cls.source = cls.work / "src/db.cc"
        cls.source.write_text("int main() {\n  secret();\n}\n")
        cls.recording("night", NIGHT.format(source=cls.source), START)
        cls.recording("morning", "host=web2\nweb/9/web/9 1s running main x60", START + 180)
        cls.server = cls.enterClassContext(serve(cls.work, "night", "morning"))

    def test_the_overview_has_levels_gaps_and_unusual_stretches(self):
        overview = self.server.ask("overview", by="process")
        self.assertEqual(overview["span"], [START_US, START_US + 240 * 10**6])
        self.assertEqual(overview["gaps"], [[START_US + 120 * 10**6, START_US + 180 * 10**6]])
        rows = {row["name"]: row for row in overview["rows"]}
        self.assertEqual(list(rows), ["all", "db", "web"])
        self.assertEqual((rows["db"]["running"][50], rows["db"]["heldUp"][50]), (0.5, 0))
        self.assertEqual((rows["db"]["running"][105], rows["db"]["heldUp"][105]), (0, 1))
        self.assertEqual(rows["db"]["unusual"], list(range(100, 110)))
        self.assertLessEqual({"version=41", "host=web2", "process=db"}, set(overview["terms"]))

    def test_rows_are_grouped_and_narrowed(self):
        def names(**parameters):
            return [row["name"] for row in self.server.ask("overview", **parameters)["rows"][1:]]

        self.assertEqual(names(by="service"), ["shop", "web"])
        self.assertEqual(names(by="host", only="process=web"), ["web2"])
        for term in ["version=41", "service=shop", "cgroup=/system.slice", "process=db"]:
            self.assertEqual(names(by="process", only=term), ["db"])

    def test_a_range_has_its_own_verdict(self):
        profile = self.server.ask(
            "profile", since=START_US + 10**8, until=START_US + 11 * 10**7
        )
        self.assertIn("fsync", profile["verdict"]["text"])

    def test_it_listens_on_loopback_with_a_new_token(self):
        self.assertRegex(self.server.url, r"^http://127\.0\.0\.1:\d+/[0-9a-f]{32}/$")
        with serve(self.work, "night") as other:
            self.assertEqual(other.request(self.server.parts.path)[0], 403)

    def test_requests_without_the_token_are_refused(self):
        token = self.server.parts.path
        self.assertEqual(self.server.request("")[0], 200)
        for path in ["/", "/profile", token[:-2] + "/", token[:-1] + "0/", "/x" + token]:
            self.assertEqual(self.server.request(path)[0], 403, path)

    def test_foreign_hosts_and_origins_are_refused(self):
        own = self.server.parts.netloc
        for name in ["evil.test", f"{own}.evil.test", ""]:
            self.assertEqual(self.server.request("profile", Host=name)[0], 403)
        for origin in ["http://evil.test", "null", f"http://{own}0"]:
            self.assertEqual(self.server.request("profile", Origin=origin)[0], 403)
        self.assertEqual(self.server.request("profile", Origin=f"http://{own}")[0], 200)
        with serve(self.work, "night", "--allow-host", "perfd.test") as behind:
            headers = {"Host": "perfd.test", "Origin": "https://perfd.test"}
            self.assertEqual(behind.request("profile", **headers)[0], 200)

    def test_it_only_reads_and_has_no_other_pages(self):
        for method in ["POST", "PUT", "DELETE"]:
            self.assertEqual(self.server.request("profile", method)[0], 405)
        for path in ["night", "../night", "profile/x"]:
            self.assertEqual(self.server.request(path)[0], 404)

    def test_bad_requests_name_their_remedy(self):
        for path, status, words in [
            ("profile?since=yesterday", 400, "microseconds"),
            (f"profile?until={10**19}", 400, "microseconds"),
            ("profile?since=1&until=2", 404, "choose one from"),
            ("profile?only=nginx", 400, "process=nginx"),
            ("profile?" + "only=a%3Db&" * 33, 400, "up to 32"),
            ("overview?by=colour", 400, "process, service or host"),
        ]:
            answer = self.server.request(path)
            self.assertEqual(answer[0], status, answer)
            self.assertIn(words, answer[1])
        self.assertEqual(self.server.request("profile?" + "x" * 40_000)[0], 414)

    def test_a_request_cannot_widen_the_command_lines_filters(self):
        with serve(self.work, "night", "morning", "--process", "web") as narrow:
            self.assertEqual(narrow.request("profile?only=process%3Ddb")[0], 403)
            self.assertNotIn("fsync", narrow.request("profile")[1])
            self.assertNotIn("process=db", narrow.ask("overview", by="process")["terms"])
        with serve(self.work, "night", "--process", "db|web") as narrow:
            self.assertIn("fsync", narrow.request("profile?only=process%3Ddb")[1])
            self.assertEqual(narrow.request("profile?only=process%3Ddb%7Ccron")[0], 403)

    def test_a_file_that_is_recorded_again_is_read_again(self):
        self.recording("again", "a/1/a/1 1s running main", START)
        with serve(self.work, "again") as server:
            self.recording("again", "a/1/a/1 1s running main", START + 60)
            self.assertEqual(server.ask("overview", by="host")["span"][0], START_US + 60 * 10**6)

    def test_source_text_comes_only_from_named_folders(self):
        def shows_source(*flags):
            with serve(self.work, "night", *flags) as server:
                return "secret" in server.request("profile")[1]

        self.assertFalse(shows_source())
        self.assertFalse(shows_source("--source-path", "other"))
        self.assertTrue(shows_source("--source-path", "src"))
        (self.work / "other/db.cc").symlink_to(self.source)
        self.assertFalse(shows_source("--source-path", "other"))

    def test_silent_and_many_clients_hold_up_nobody(self):
        with socket.create_connection(("127.0.0.1", self.server.parts.port)) as silent:
            silent.sendall(b"GET /")
            with ThreadPoolExecutor(8) as pool:
                answers = set(pool.map(self.server.request, ["profile"] * 16))
        self.assertEqual([status for status, _ in answers], [200])

    def test_bad_command_lines_name_their_remedy(self):
        taken = ["serve", "night", "--listen", self.server.parts.netloc]
        self.assert_fails("choose another with --listen", *taken)
        self.assert_fails("127.0.0.1:8080", "serve", "night", "--listen", "127.0.0.1", status=2)
        self.assert_fails("missing", "serve", "missing")


if __name__ == "__main__":
    unittest.main()
