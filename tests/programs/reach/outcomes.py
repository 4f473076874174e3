"""Usage: outcomes.py FILE UNITTEST-ARGUMENT... Writes each test's outcome to FILE, as JSON."""

import json
import os
import sys
import unittest


class Result(unittest.TextTestResult):
    outcomes = {}

    def startTest(self, test):
        super().startTest(test)
        self.outcomes[test.id()] = "passed"

    def stopTestRun(self):
        super().stopTestRun()
        for outcome, tests in ("skipped", self.skipped), ("failed", self.failures + self.errors):
            self.outcomes.update((test.id(), outcome) for test, _ in tests)


if __name__ == "__main__":
    os.environ.pop("CACHEBUDGET_LOG", None)  # tests read their children's standard error
    unittest.main(None, argv=["unittest", *sys.argv[2:]], exit=False,
                  testRunner=unittest.TextTestRunner(resultclass=Result))
    with open(sys.argv[1], "w") as file:
        json.dump({"cpu_count": os.cpu_count(), "outcomes": Result.outcomes}, file)
