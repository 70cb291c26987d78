"""Exports in the real speedscope, and other profilers' files through the manual's recipes."""

import base64
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import browser
from ctl_case import CtlCase, require
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

MANUAL = Path(__file__).parents[3] / "docs/formats.md"
JAVA = """
class Busy {
    static long work(long end) {
        long sum = 0;
        while (System.nanoTime() < end) for (int i = 0; i < 100000; i++) sum += i % 7;
        return sum;
    }
    public static void main(String[] words) { work(System.nanoTime() + 500_000_000); }
}
"""
NODE = "function work() { for (const end = Date.now() + 200; Date.now() < end;); } work()"


class OtherTools(CtlCase):
    def shell(self, commands):
        subprocess.run(["sh", "-ec", commands], cwd=self.work, check=True, capture_output=True)

    def convert(self, name):
        """By the command in the manual that reads a file of that name. Gives the folded stacks."""
        blocks = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        (recipe,) = [block for block in blocks if name in block]
        self.shell(recipe)
        return self.ctl("export", "out.folded", "--format", "folded")

    def test_a_cpuprofile_is_named_and_converts(self):
        self.shell(f"node --cpu-prof --cpu-prof-name=in.cpuprofile -e '{NODE}'")
        self.assert_fails("V8's .cpuprofile", "report", "in.cpuprofile")
        self.assertRegex(self.convert("in.cpuprofile"), r";work \d{4,}\n")

    def test_a_flight_recording_is_named_and_converts(self):
        (self.work / "Busy.java").write_text(JAVA)
        self.shell("java -XX:StartFlightRecording=filename=in.jfr,settings=profile Busy.java")
        self.assert_fails("Java Flight Recorder", "report", "in.jfr")
        self.assertRegex(self.convert("in.jfr"), r";Busy.main;Busy.work \d+\n")

    def test_speedscopes_json_is_named_and_converts(self):
        (self.work / "in.folded").write_text("main;work 30\n")
        self.ctl("export", "in.folded", "--format", "speedscope", "-o", "in.speedscope.json")
        self.assert_fails("speedscope's JSON", "report", "in.speedscope.json")
        self.assertEqual(self.convert("in.speedscope.json"), "main;work 30\n")

    def test_speedscope_shows_all_of_the_time(self):
        self.shell("tar xf $(npm pack --silent --prefer-offline speedscope@1.25.0)")
        stacks = "".join(f"main;step{number} 1.25\n" for number in range(4000))
        (self.work / "fine.folded").write_text(stacks)
        chromium = self.enterContext(browser.start("--enable-unsafe-swiftshader"))  # for WebGL

        def find(path):
            return WebDriverWait(chromium, 20).until(lambda it: it.find_element(By.XPATH, path))

        for format, total in [("folded", "5,000"), ("speedscope", "5.00ms")]:
            exported = self.ctl("export", "fine.folded", "--format", format).encode()
            loader = self.work / f"{format}.js"
            text = base64.b64encode(exported).decode()
            loader.write_text(f"speedscope.loadFileFromBase64('out', '{text}')")
            page = (self.work / "package/dist/release/index.html").as_uri()
            chromium.get(f"{page}?{format}#localProfilePath={loader}&view=sandwich")
            # Only the first rows are drawn, so sort by the total.
            find("//th[contains(., 'Total')]").click()
            self.assertIn(f"{total} (100%)", find("//tr[contains(., 'main')]").text)


if __name__ == "__main__":
    for program in ("chromedriver", "java", "jq", "node", "npm"):
        require(shutil.which(program), f"needs {program}")
    unittest.main()
