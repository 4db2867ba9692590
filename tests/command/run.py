"""Runs one test module. Exits with 77, which CTest reports as skipped, if all of its tests were."""

import sys
import unittest

result = unittest.main(module=sys.argv[1], argv=sys.argv[:1] + sys.argv[2:], verbosity=2, exit=False).result
if not result.wasSuccessful() or not (result.testsRun or result.skipped):
    sys.exit(1)
sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
