"""Those of the planted faults of tests/bench/diagnosis.py that a busy machine cannot mask."""

import json
import os
import unittest

from ctl_case import BUILD, CtlCase, require

FAULTS = BUILD / "tests/workloads/faults"


class Diagnosis(CtlCase):
    def causes(self, stages, *flags):
        record = ["record", "--standalone", "-q", "--max-overhead", "100", *flags]
        self.ctl(*record, "--", FAULTS, "150", "7", *stages.split())
        result = json.loads(self.ctl("diagnose", "--json"))
        self.assertEqual(result["operations"], 150)
        return [(one["function"].split("(")[0], one["resource"]) for one in result["findings"]]

    def test_computing_behind_a_shared_helper(self):
        causes = self.causes("Parse Compress:25", "--no-marks", "--span-function", "Serve")
        self.assertEqual(causes[:1], [("Compress", "cpu")])

    def test_two_causes(self):
        causes = self.causes("CallBackend:15 UpdateCache:15")
        self.assertCountEqual(causes, [("CallBackend", "network"), ("UpdateCache", "lock")])
        text = " ".join(self.ctl("diagnose").split())
        self.assertIn("is waiting for the network", text)
        self.assertRegex(text, r"A slow one, blocked: lock .* UpdateCache\(bool\) faults.cc:\d+")

    def test_a_constant_cost_is_no_cause(self):
        self.assertEqual(self.causes("Throttle Retry:25"), [("Retry", "sleep")])


if __name__ == "__main__":
    require(os.geteuid() == 0, "loading probes needs root")
    unittest.main()
