"""What Java, Node, Ruby and PHP cost to profile, and how far their own tools agree with perfd."""

import collections
import json
import re
from pathlib import Path

from footprint import watch
from harness import CTL, ROOT, WORKLOADS, Command, Row, measure, running
from scripts import FIXED_RATE, slow_down

# As in scripts.py: for each number read, each serves that many requests, and prints the seconds.
JAVA = """import java.util.*;
public class Serve {
  static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
  static String serve() {
    Map<String, Integer> rows = new TreeMap<>();
    for (int n = 0; n < 22; n++) rows.put("row " + n, fibonacci(n));
    return rows.toString();
  }
  public static void main(String[] words) {
    for (Scanner in = new Scanner(System.in); in.hasNextInt(); ) {
      int count = in.nextInt();
      if (words.length > 0) new Thread(() -> { while (true) serve(); }).start();
      long start = System.nanoTime(), length = 0;
      while (count-- > 0) length += serve().length();
      System.out.println((System.nanoTime() - start + length % 2) / 1e9);
    }
  }
}"""
NODE = """const fibonacci = n => n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
const serve = () => JSON.parse(JSON.stringify(Array.from({length: 20}, (_, n) => fibonacci(n))));
require('readline').createInterface({input: process.stdin}).on('line', count => {
  const start = performance.now();
  while (count-- > 0) serve();
  console.log((performance.now() - start) / 1000);
});"""
RUBY = """def fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)
def serve = (0..15).map { |n| fibonacci(n) }.join(',').gsub(/\\d+/) { "<#{_1}>" }
$stdout.sync = true
$stdin.each_line do |count|
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  count.to_i.times { serve }
  puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
end"""
PHP = """function fibonacci($n) { return $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2); }
function serve() { return json_decode(json_encode(array_map('fibonacci', range(0, 15)))); }
while ($count = (int) fgets(STDIN)) {
    $start = hrtime(true);
    while ($count-- > 0) serve();
    echo (hrtime(true) - $start) / 1e9, "\\n";
}"""
# A large program, with deep stacks: it compiles a file again and again, on two threads.
COMPILING = """public class Compiling {
  public static void main(String[] words) {
    var javac = javax.tools.ToolProvider.getSystemJavaCompiler();
    long end = System.nanoTime() + Long.parseLong(words[0]) * 1_000_000_000;
    for (int thread = 0; thread < 2; thread++) {
      String folder = "out" + thread;
      new Thread(() -> {
        while (System.nanoTime() < end) {
          javac.run(null, null, null, "-encoding", "UTF-8", "-d", folder, words[1]);
        }
      }).start();
    }
  }
}"""
SHOP = ROOT / "tests/live/runtime/programs/Shop.java"
TSC = "/usr/share/nodejs/typescript/lib/tsc.js"
COMPARED = 20


def own_time(work: Path, kind: str, command: Command) -> collections.Counter[str]:
    """Running time by the innermost function of that kind, counted as its runtime's own tool does.

    JFR takes no samples in native code. V8 charges that to its caller, but for the collector's.
    """
    measure([CTL, "record", "--standalone", "-q", *FIXED_RATE, "--", *command], work)
    times: collections.Counter[str] = collections.Counter()
    for line in measure([CTL, "export", "--format", "jsonl", "--on-cpu"], work).out.splitlines():
        sample = json.loads(line)
        frames = [frame for frame in sample["frames"] if frame["kind"] != "kernel"]
        if kind == "javascript" and "CollectGarbage" not in line:
            frames = [frame for frame in frames if frame["kind"] == kind and frame["file"]]
        if frames and frames[-1]["kind"] == kind:
            times[frames[-1]["function"]] += sample["weight_ns"]
    return times


def agreement(ours: collections.Counter[str], theirs: collections.Counter[str]) -> list[float]:
    """The share of their first functions that are among twice as many of ours."""
    near = {name for name, _ in ours.most_common(2 * COMPARED)}
    return [100 * sum(name in near for name, _ in theirs.most_common(COMPARED)) / COMPARED]


def beside_jfr(work: Path) -> list[float]:
    recorder = "-XX:StartFlightRecording=filename=run.jfr,jdk.ExecutionSample#period=2ms"
    ours = own_time(work, "java", ["java", recorder, "Compiling", "15", SHOP])
    text = measure("jfr print --stack-depth 1 --events ExecutionSample run.jfr".split(), work).out
    return agreement(ours, collections.Counter(re.findall(r"stackTrace = \[\s*([^(\s]+)", text)))


def beside_cpu_prof(work: Path) -> list[float]:
    (work / "tsc.js").write_text(Path(TSC).read_text())
    check = [
        TSC,
        "--allowJs",
        "--declaration",
        "--emitDeclarationOnly",
        "--outDir",
        "out",
        "tsc.js",
    ]
    profiled: Command = ["node", "--cpu-prof", "--cpu-prof-name=run.json", *check]
    ours = own_time(work, "javascript", ["sh", "-c", '"$@" >/dev/null; true', "-", *profiled])
    theirs: collections.Counter[str] = collections.Counter()
    for node in json.loads((work / "run.json").read_text())["nodes"]:
        if node["callFrame"]["url"] and node["callFrame"]["functionName"]:
            theirs[node["callFrame"]["functionName"]] += node["hitCount"]
    return agreement(ours, theirs)


def left_on(work: Path) -> list[Row]:
    two_busy = '"$0" forever & trap "kill $!" INT; "$0" forever'
    with running(["sh", "-c", two_busy, WORKLOADS / "family"]) as native:
        native_cores, native_mb, _ = watch(work, native.pid)
    rows = []
    jvms: dict[str, Command] = {
        "a small": ["Serve", "twice"],
        "javac in a": ["Compiling", "600", SHOP],
    }
    for name, command in jvms.items():
        with running(["java", *command], work) as java:
            assert java.stdin is not None
            print(2 * 10**9, file=java.stdin, flush=True)
            cores, memory_mb, _ = watch(work, java.pid)
        added = 100 * (cores - native_cores) / 2
        rows += [
            Row(f"Continuous: CPU that {name} busy JVM adds", [added], "% of two cores", 0.1),
            Row(f"Continuous: memory that {name} busy JVM adds", [memory_mb - native_mb], "MB", 30),
        ]
    return rows


def run(work: Path) -> list[Row]:
    (work / "Serve.java").write_text(JAVA)
    (work / "Compiling.java").write_text(COMPILING)
    measure(["javac", "Serve.java", "Compiling.java"], work)
    servers: dict[str, tuple[Command, int]] = {
        "Java": (["java", "Serve"], 200),
        "Node": (["node", "-e", NODE], 100),
        "Ruby": (["ruby", "-e", RUBY], 50),
        "PHP": (["php", "-r", PHP], 150),
    }
    rows = [
        Row(f"{name}'s slow-down at 997 Hz", slow_down(work, command, requests), "%", at_most=2)
        for name, (command, requests) in servers.items()
    ]
    return [
        *rows,
        Row("javac: JFR's first 20 methods among perfd's first 40", beside_jfr(work), "%"),
        Row("tsc: --cpu-prof's first 20 among perfd's first 40", beside_cpu_prof(work), "%"),
        *left_on(work),
    ]
