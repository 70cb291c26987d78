"""Copies of one binary that each have a build id of their own, so that no cache can share them."""

import re
from pathlib import Path

from harness import measure


def write_distinct_copies(original: Path, paths: list[Path]) -> None:
    build_id = bytes.fromhex(
        re.findall(r"Build ID: (\w+)", measure(["readelf", "-n", original]).out)[0]
    )
    contents = original.read_bytes()
    for number, path in enumerate(paths):
        path.write_bytes(contents.replace(build_id, number.to_bytes(4, "big") + build_id[4:]))
        path.chmod(0o755)
