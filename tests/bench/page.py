"""How long Chromium takes to show a page of a million samples, and to answer in it."""

import subprocess
from pathlib import Path

import browser
from harness import BUILD, CTL, Row, measure

ROUNDS = 5
# Hides or shows running time, which recounts every sample and redraws.
REFILTER = """
const [done, start] = [arguments[0], performance.now()];
document.querySelector('#states .state').click();
requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
"""


def run(work: Path) -> list[Row]:
    recording, page = work / "million.data", work / "million.html"
    recording.write_bytes(
        subprocess.check_output([BUILD / "tests/bin/page_fixture", "million", ""])
    )
    export = measure([CTL, "export", recording, "--format", "html", "-o", page])
    with browser.start() as chromium:
        opening = [browser.open_page(chromium, page) for _ in range(ROUNDS)]
        refiltering = [float(chromium.execute_async_script(REFILTER)) for _ in range(ROUNDS)]
    return [
        Row("page of a million samples: open", opening, "s", at_most=2),
        Row("page of a million samples: change the selection", refiltering, "ms"),
        Row("page of a million samples: export", [export.cpu_s], "s of CPU"),
        Row("page of a million samples: size", [page.stat().st_size / 1e6], "MB"),
    ]
