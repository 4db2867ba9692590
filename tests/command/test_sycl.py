"""The SYCL worker, on Intel's CPU runtime and on a stand-in Level Zero GPU."""

import os
import unittest

from hardware import ARC_130V
from support import BUILD, INTEL_OPENCL, Case, labels, of_kind


@unittest.skipUnless((BUILD / "bin/sextant-worker-sycl").exists(), "this build has no SYCL worker: it takes icpx")
@unittest.skipUnless(INTEL_OPENCL, "set SEXTANT_INTEL_OPENCL to the libintelocl.so of Intel's CPU runtime")
class Sycl(Case):
    def setUp(self):
        super().setUp()
        self.allow_intel_opencl()
        # SYCL's runtime crashes on an empty list of drivers.
        del self.env["SEXTANT_SYCL_WORKER"], self.env["ZE_ENABLE_ALT_DRIVERS"]
        self.env["ONEAPI_DEVICE_SELECTOR"] = "opencl:*"
        (self.vendors / "intel.icd").write_text(f"{INTEL_OPENCL}\n")

    def test_its_view_joins_the_cpu_and_agrees_with_opencl(self):
        cpu = self.read_back()["devices"][0]
        self.assertEqual(labels(cpu), ["cpu:0", "opencl:0", "sycl:0"])
        same = ("name", "compute_units", "max_work_group_size", "local_memory_bytes", "supports_shared_usm", "sub_group_size")
        self.assertHas(cpu["views"][2], backend="OpenCL", **{key: cpu["views"][1][key] for key in same})

    @unittest.skipUnless(os.environ.get("SEXTANT_NEW_LOADER_DIR"), "set SEXTANT_NEW_LOADER_DIR: SYCL needs a new loader")
    def test_a_level_zero_gpu_gets_a_view_beside_its_own(self):
        self.env["LD_LIBRARY_PATH"] += ":" + os.environ["SEXTANT_NEW_LOADER_DIR"]
        self.env |= {"ONEAPI_DEVICE_SELECTOR": "level_zero:*", "ZE_ENABLE_ALT_DRIVERS": ""}
        self.env["ZE_ENABLE_ALT_DRIVERS"] = str(self.level_zero(ARC_130V, runtime=INTEL_OPENCL))
        (gpu,) = of_kind(self.survey("--runtimes", "sycl,level_zero"), "gpu")
        self.assertEqual(labels(gpu), ["level_zero:0", "sycl:0"])
        self.assertHas(gpu["views"][1], backend="Level Zero", compute_units=64, sub_group_size=32, local_memory_bytes=131072,
                       supports_shared_usm=True, supports_system_usm=False, supports_double_precision=True)

    def test_nbody_in_shared_memory(self):
        for precision in ("fp32", "fp64"):
            (run,) = self.nbody("-d", "sycl:0", "--bodies", 777, "--precision", precision)["runs"]
            self.assertHas(run, runtime="sycl", backend="OpenCL", precision=precision)
            self.assertEqual(run["plan"]["sub_group_size"], 32)


class WithoutSycl(Case):
    def test_a_worker_that_is_named_but_missing_is_a_fault_of_that_runtime_alone(self):
        self.env["SEXTANT_SYCL_WORKER"] = "/no/such/worker"
        self.level_zero(ARC_130V)
        self.assertEqual(labels(of_kind(self.survey(status=3), "gpu")[0]), ["level_zero:0"])
        self.assertIn("/no/such/worker", self.stderr)
