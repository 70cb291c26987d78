"""PHP's frames, with no flags."""

import socket
import struct
import subprocess
import threading
import time
from pathlib import Path

from scenes import PROGRAMS, Recording, ScriptCase, functions, run_group, script_frames, weight

SCENES = "jit größe_λ deep callbacks generators fibers tracing"
OPCACHE = ["-dopcache.enable_cli=1", "-dopcache.file_update_protection=0"]
JIT = [*OPCACHE, "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=32M"]
POOL = """[global]
error_log = {0}/fpm.log
[shop]
listen = {0}/fpm.sock
pm = static
pm.max_children = 2
"""


def request(path, script, number):
    """In FastCGI: the start of a request, its variables, and an empty body."""
    variables = {
        "SCRIPT_FILENAME": str(script),
        "REQUEST_METHOD": "GET",
        "QUERY_STRING": f"number={number}",
    }
    pairs = b"".join(
        struct.pack(">BI", len(name), len(value.encode()) | 1 << 31) + (name + value).encode()
        for name, value in variables.items()
    )
    records = [(1, struct.pack(">H6x", 1)), (4, pairs), (4, b""), (5, b"")]
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        client.sendall(
            b"".join(struct.pack(">BBHH2x", 1, kind, 1, len(body)) + body for kind, body in records)
        )
        while client.recv(4096):
            pass


class Debian(ScriptCase):
    kind = "php"
    script = PROGRAMS / "shop.php"
    path = "bin/php"
    flags = []
    extension = ["-dzend_extension=opcache"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.settings = ["-n", *cls.extension, *cls.flags] if cls.flags else ["-n"]
        cls.command = [*cls.program(cls.path), *cls.settings, cls.script]
        cls.record(SCENES)

    def test_computing_and_waiting_are_on_their_lines(self):
        self.assertEqual(self.scenes.printed("jit"), self.flags == JIT)
        self.check_halves("halves", "Shop::compute", "Shop::pause")
        self.check_no_advice()

    def test_the_innermost_frame_is_on_its_line(self):
        self.assert_most(
            self.halves.within("fibonacci", state="running"),
            lambda it: self.has_calls(it, ["spin", "fibonacci #fibonacci"]),
        )
        self.assertFalse([it for it in self.halves.within("spin") if script_frames(it, "jit")])

    def test_names_need_not_be_ascii(self):
        self.assert_calls("größe_λ #unicode", "spin")

    def test_deep_recursion_is_whole(self):
        self.assert_calls("deep", *["descend"] * 301, "spin")

    def test_a_callback_is_under_the_function_that_made_it(self):
        self.assert_calls("callbacks #usort", "usort", "compare #compare", "spin")

    def test_a_generator_is_under_what_resumed_it(self):
        self.assert_calls("{main} #scene", "generators #resume", "numbers #generator")

    def test_a_fiber_is_under_what_started_it(self):
        calls = ["fibers", "Fiber::start", "in_fiber #fiber"]
        self.assert_most(self.scenes.within("in_fiber"), lambda it: self.has_calls(it, calls))

    def test_frames_agree_with_debug_backtrace(self):
        frames = script_frames(self.assert_calls("traced", "spin"), "php")
        for caller, callee in zip(frames[:2], frames[1:3]):
            self.assertEqual(caller["line"], self.scenes.printed(callee["function"]))

    def test_a_short_script_has_frames(self):
        self.check_brief("brief")

    def test_a_script_that_was_already_waiting_has_frames(self):
        self.check_hung("hung")

    def test_views(self):
        self.check_views("Shop::pause", "usleep(50000)")


class DebianFpm(ScriptCase):
    kind = "php"
    path = "sbin/" + Path("/usr/bin/php").resolve().name.replace("php", "php-fpm")

    def under_load(self, *flags):
        listener = self.work / "fpm.sock"
        listener.unlink(missing_ok=True)
        (self.work / "fpm.conf").write_text(POOL.format(self.work))
        command = [*self.program(self.path), "-n", *flags, "-F", "-R", "-y", self.work / "fpm.conf"]
        done = threading.Event()

        def load(number):
            while not done.is_set():
                request(listener, PROGRAMS / "shop.php", 100 + (number := number + 1) % 900)

        with subprocess.Popen(command) as fpm:
            clients = [threading.Thread(target=load, args=[first]) for first in (0, 450)]
            try:
                while fpm.poll() is None and not listener.exists():
                    time.sleep(0.05)
                for client in clients:
                    client.start()
                return Recording(self, "fpm.data", "--pid", str(fpm.pid), "-d", "2s")
            finally:
                done.set()
                for client in clients:
                    client.join()
                fpm.terminate()

    def test_each_request_has_its_own_names(self):
        for flags in ([], [*Debian.extension, *JIT]):
            with self.subTest(flags):
                recording = self.under_load(*flags)
                self.check_real_program(recording, "request")
                self.check_true_or_absent(recording, r"made_(\d+)")
                sleeping = recording.within(state="blocked", reason="sleep")
                self.assertGreater(weight(sleeping), 100e6)
                self.assert_most(sleeping, lambda it: "request" in functions(it), 0.8)


class DebianJit(Debian):
    flags = JIT


class Php81(Debian):
    folder = "php-8.1"


class Php81Jit(Php81):
    flags = JIT


class Php84(Debian):
    folder = "debian-13"
    path = "bin/php8.4"
    flags = OPCACHE


class Php84Jit(Php84):
    flags = JIT


class Php84Fpm(DebianFpm):
    folder = "debian-13"
    path = "sbin/php-fpm8.4"


class Php85(Debian):
    folder = "php-8.5"
    extension = []  # it is built in


class Php85Jit(Php85):
    flags = JIT


if __name__ == "__main__":
    run_group()
