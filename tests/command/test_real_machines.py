"""Trees captured from real machines. They are not part of this repository."""

import os
import subprocess
import unittest
from pathlib import Path

from support import SOURCE, Case, of_kind

TREES = Path(os.environ.get("SEXTANT_MACHINES_DIR", SOURCE.parent / "shared/machines")) / "sysfs"


@unittest.skipUnless(TREES.is_dir(), "set SEXTANT_MACHINES_DIR to a directory of captured machines")
class RealMachines(Case):
    def unpack(self, name):
        subprocess.run(["tar", "-xf", TREES / f"{name}.tar.bz2", "-C", self.root, "--strip-components=1"], check=True)
        return self.survey()

    def test_vector_engines_behind_switches(self):
        snapshot = self.unpack("nec-8-vector-engines")
        cpu = snapshot["devices"][0]
        self.assertHas(cpu, name="Intel(R) Xeon(R) Silver 4108 CPU @ 1.80GHz", cores=16, cpus="0-31", numa_node=None)
        self.assertEqual([len(of_kind(snapshot, kind)) for kind in ("gpu", "accelerator")], [0, 8])
        engine = of_kind(snapshot, "accelerator")[0]
        self.assertHas(engine, numa_node=0, cpus="0-7,16-23")
        self.assertHas(engine["pci"]["host_link"], gen=3, width=16, bytes_per_s=15753846153)

    def test_stubs_without_vendors(self):
        cpu, *gpus = self.unpack("power9-gpu-numa-nodes")["devices"]
        self.assertEqual(cpu["name"], "POWER9, altivec supported")
        self.assertEqual([gpu["cpus"] for gpu in gpus], ["0-15"] * 3 + ["88-103"] * 3)

    def test_a_console_chip_is_no_gpu(self):
        self.assertEqual(of_kind(self.unpack("vm-32bit-pci-domain"), "gpu"), [])
