"""What only a loader from before the NPU driver's present name shows."""

import ctypes
import unittest
from pathlib import Path

from hardware import LUNAR_LAKE_NPU
from support import Case, of_kind


def loader_knows_the_npu_driver():
    ctypes.CDLL("libze_loader.so.1")
    mapping = next(line for line in Path("/proc/self/maps").read_text().splitlines() if "libze_loader" in line)
    return b"libze_intel_npu" in Path(mapping.split()[-1]).read_bytes()


@unittest.skipIf(loader_knows_the_npu_driver(), "this system's loader is too new")
class OldLoader(Case):
    def test_an_npu_that_programs_cannot_reach_has_no_view_and_a_hint(self):
        del self.env["ZE_ENABLE_ALT_DRIVERS"]
        self.stand_in("level_zero", "libze_intel_npu.so.1", [LUNAR_LAKE_NPU], {})
        self.pci("0000:00:0b.0", 0x120000, "8086:643e", driver="intel_vpu")
        self.assertEqual(of_kind(self.survey(), "npu")[0]["views"], [])
        self.assertIn("install loader 1.17.17 or later", self.page())
