"""The programs of tests/verdicts, each with a planted cause. Its README has the format."""

import os
import shutil
import signal
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from harness import BUILD, ROOT, running

CASES = ROOT / "tests/verdicts"
LONGEST_SCRIPT_S = 180
# record_for SECONDS PID: for a service that the script has started.
PRELUDE = """
set -euo pipefail
record() { perfd-ctl record --standalone -q "$@"; }
record_for() { record -d "$1s" --pid "$2"; }
"""

Case = dict[str, Any]


def groups() -> list[str]:
    """Those that $SETS names, or else both."""
    return os.environ.get("SETS", "tuning held_out").split()


def load(group: str, file: str = "cases.toml") -> list[Case]:
    """The cases that $CASES names, with spaces between, or else all."""
    cases: list[Case] = tomllib.loads((CASES / group / file).read_text())["case"]
    wanted = os.environ.get("CASES", "").split()
    return [{**case, "group": group} for case in cases if not wanted or case["name"] in wanted]


def shell(script: str, folder: Path) -> str:
    """Gives what the script printed. Whatever it leaves running is killed."""
    environment = {**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}", "PERFD_ROOT": ROOT}
    log = folder / "script.log"
    with log.open("w") as output, subprocess.Popen(
        ["bash", "-c", PRELUDE + script],
        cwd=folder,
        env={name: str(value) for name, value in environment.items()},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    ) as child:
        try:
            status = child.wait(LONGEST_SCRIPT_S)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
    printed = log.read_text(errors="replace")
    if status != 0:
        raise RuntimeError(f"{script} exited with {status}: {printed}")
    return printed


def prepared(case: Case, work: Path) -> Path:
    """A new folder with the group's programs, in which the case's `build` has run."""
    folder = Path(tempfile.mkdtemp(dir=work))
    shutil.copytree(CASES / case["group"] / "programs", folder, dirs_exist_ok=True)
    for path in (work, folder):
        path.chmod(0o755)  # for servers that give up root
    shell(case.get("build", ""), folder)
    return folder


@contextmanager
def busy_machine() -> Iterator[None]:
    """A competitor for each CPU, outside every capture."""
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.enter_context(running(["sh", "-c", "while :; do :; done"]))
        yield
