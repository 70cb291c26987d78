"""Warm unwinding, beside libdw's own unwinder on the same stacks of real programs."""

from pathlib import Path

from harness import BUILD, Row, measure, ratios

PYTHON_LOOP = "import json\nwhile True: json.loads(json.dumps([{'a': [1, 2.5, 'x']}] * 100))"


def run(work: Path) -> list[Row]:
    source = work / "unwinding.cc"
    source.write_text("#include <regex>\nbool f(char* s) { return regex_match(s, std::regex(s)); }")
    compiler = measure(["/usr/bin/g++", "-print-prog-name=cc1plus"]).out.strip()
    options = ["-quiet", "-imultiarch", "x86_64-linux-gnu", "-D_GNU_SOURCE", "-O2"]
    programs = {
        "cc1plus": [compiler, *options, str(source), "-o", str(work / "unwinding.s")],
        "python3": ["/usr/bin/python3", "-c", PYTHON_LOOP],
    }
    rows = []
    for name, command in programs.items():
        lines = measure([BUILD / "tests/bin/unwind_bench", *command]).out.splitlines()
        ours, libdw = ([float(line.split()[column]) for line in lines] for column in (0, 1))
        rows += [
            Row(f"warm unwinding, {name}", ours, "ns a frame"),
            Row(
                f"warm unwinding, {name}, over libdw's",
                ratios(ours, libdw),
                "×",
                at_most=1 / 20,
                chart=f"Warm unwinding of {name} / libdw",
            ),
        ]
    return rows
