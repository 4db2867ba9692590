"""The same tests through a loader that has zeInitDrivers, and those that only such a loader can pass."""

import os
import unittest

import test_level_zero as common
from hardware import ARC_130V, LUNAR_LAKE_NPU
from support import Case, labels, of_kind

DIRECTORY = os.environ.get("SEXTANT_NEW_LOADER_DIR")


@unittest.skipUnless(DIRECTORY, "set SEXTANT_NEW_LOADER_DIR to the directory of a Level Zero loader from 1.18 on")
class NewLoader(Case):
    def setUp(self):
        super().setUp()
        self.env["LD_LIBRARY_PATH"] += f":{DIRECTORY}"
        self.assertTrue(os.path.exists(f"{DIRECTORY}/libze_loader.so.1"))


class Gpus(NewLoader, common.Gpus):
    def test_a_driver_that_knows_only_zeinitdrivers(self):
        self.level_zero(ARC_130V, init="new")
        self.assertEqual([labels(gpu) for gpu in of_kind(self.survey(), "gpu")], [["level_zero:0"]])

    def test_interception_lists_nothing_twice(self):
        self.env["ZE_ENABLE_LOADER_INTERCEPT"] = "1"
        self.level_zero(ARC_130V, LUNAR_LAKE_NPU | {"driver": 1})
        self.assertEqual([len(device["views"]) for device in self.survey()["devices"][1:]], [1, 1])

    def test_the_npu_driver_is_found_by_its_usual_name(self):
        del self.env["ZE_ENABLE_ALT_DRIVERS"]
        self.stand_in("level_zero", "libze_intel_npu.so.1", [LUNAR_LAKE_NPU], {})
        self.assertEqual(labels(of_kind(self.survey(), "npu")[0]), ["level_zero:0"])


class Tiles(NewLoader, common.Tiles):
    def test_combined_finds_the_card(self):
        gpu = self.card("COMBINED")
        self.assertEqual((labels(gpu), gpu["cores"]), (["level_zero:None"], 128))


class PciExtension(NewLoader, common.PciExtension):
    pass


class Npus(NewLoader, common.Npus):
    pass


class Clocks(NewLoader, common.Clocks):
    pass
