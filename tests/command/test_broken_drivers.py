"""A broken driver costs only its own views."""

import signal
from pathlib import Path

from hardware import ARC_130V, h100_cuda, plain_opencl
from support import Case, of_kind, probe_of, strict_json, wait_until


class BrokenDrivers(Case):
    def setUp(self):
        super().setUp()
        self.opencl(plain_opencl("Good"), name="good")

    def beside_good(self, status, *devices, **settings):
        """The broken driver's probe and devices."""
        library = self.opencl(*devices or [plain_opencl("Bad")], name="bad", **settings)
        snapshot = self.survey("--timeout", 2 if "hang" in str(settings) or "flood" in str(settings) else 60, status=status)
        gpus = of_kind(snapshot, "gpu")
        self.assertEqual([gpu["name"] for gpu in gpus].count("Good"), 1)
        self.assertGone(library)
        self.assertEqual(str(library) in self.stderr, status == 3)
        return probe_of(snapshot, library), [gpu for gpu in gpus if gpu["name"] != "Good"]

    def test_a_driver_that_loses_its_views(self):
        for fault, place, status, detail in (
            ("crash", "start", "crashed", "SIGSEGV"),
            ("crash", "query", "crashed", "SIGSEGV"),
            ("print abort", "start", "crashed", "SIGABRT, after printing: {\"chatter"),
            ("exit", "start", "crashed", "exited with status 0"),
            ("fork crash", "start", "crashed", "SIGSEGV"),
            ("fork hang", "start", "timed_out", "no answer within 2 s"),
            ("flood", "start", "timed_out", "xxx"),
            ("close_descriptors", "start", "crashed", "exited"),
            ("scribble", "start", "failed", "garbled"),
        ):
            with self.subTest(fault=fault, place=place):
                probe, gpus = self.beside_good(3, fault=fault, fault_at=place)
                self.assertEqual((probe["status"], gpus), (status, []))
                self.assertIn(detail, probe["detail"])
                self.assertLess(len(probe["detail"]), 1000)

    def test_a_driver_that_only_misbehaves_keeps_them(self):
        for fault in ("print", "fork", "hang_at_exit"):
            with self.subTest(fault):
                probe, gpus = self.beside_good(0, fault=fault)
                self.assertEqual((probe["status"], len(gpus)), ("ok", 1))
                self.assertEqual("chatter" in (probe["detail"] or ""), fault == "print")

    def test_nonsense_counts_and_errors(self):
        for settings, detail in (({"device_count": 4_000_000_000}, "past the limit"), ({"device_count": 3}, "fewer devices"),
                                 ({"init_error": -6}, "CL_OUT_OF_HOST_MEMORY")):
            self.assertIn(detail, self.beside_good(3, **settings)[0]["detail"])
        probe, gpus = self.beside_good(3, plain_opencl(oversized="CL_DEVICE_NAME"), {"error": -5}, plain_opencl("Fine"))
        self.assertRegex(probe["detail"], "device 0: .* bytes long; device 1: .*CL_OUT_OF_RESOURCES")
        self.assertEqual([gpu["name"] for gpu in gpus], ["Fine"])

    def test_nonsense_figures_are_unknown(self):
        probe, (gpu,) = self.beside_good(0, plain_opencl(
            CL_DEVICE_MAX_COMPUTE_UNITS=-1, CL_DEVICE_GLOBAL_MEM_SIZE=-1, CL_DEVICE_LOCAL_MEM_SIZE=0,
            CL_DEVICE_PCI_BUS_INFO_KHR=(0, 4000, 0, 0), CL_DEVICE_UUID_KHR="0102", CL_DEVICE_MAX_WORK_GROUP_SIZE=(1, 2, 3)))
        self.assertHas(gpu["views"][0], compute_units=None, global_memory_bytes=None, local_memory_bytes=None,
                       pci_address=None, uuid=None, max_work_group_size=None)
        self.assertIn("compute_units of 4294967295", probe["detail"])

    def test_a_hostile_name_stays_text(self):
        _, (gpu,) = self.beside_good(0, plain_opencl('a"\x1b[2J\udcff\x9b\x7f'))
        self.assertEqual(gpu["name"], 'a"\x1b[2J\ufffd\x9b\x7f')
        for command in (["list"], ["show", "--raw"], ["--json"]):
            self.assertNotRegex(self.sextant(*command), "[\x1b\x9b\x7f]")
        self.assertIn(r'a"\x1b[2J', self.page())

    def test_every_runtime_is_isolated(self):
        libraries = [self.cuda(h100_cuda(1), fault="abort"), self.nvml(fault="exit"), self.level_zero(ARC_130V, fault="crash")]
        snapshot = self.survey(status=3)
        self.assertEqual([probe_of(snapshot, library.name)["status"] for library in libraries], ["crashed"] * 3)
        self.assertRegex(self.page(status=3), "Good.*level_zero driver .* crashed")
        self.assertIn("crashed", self.error("-d", "cuda:0", status=1))

    def test_drivers_are_probed_at_once(self):
        for name, other in ("ab", "ba"):
            self.opencl(plain_opencl(), name=name, wait_for=self.lib / f"{other}.so.pids")
        self.assertEqual(len(of_kind(self.survey(), "gpu")), 3)

    def test_runtimes_that_were_not_asked_for_are_not_loaded(self):
        self.cuda(h100_cuda(1), fault="abort")
        self.assertEqual([probe["runtime"] for probe in self.survey("--runtimes", "none")["probes"]], ["cpu"])
        self.assertEqual(list(self.lib.glob("*.pids")), [])
        self.assertEqual([probe["runtime"] for probe in self.survey("--runtimes", "OpenCL")["probes"]], ["cpu", "opencl"])

    def test_workers_die_with_their_parent(self):
        self.signal_while_hanging(signal.SIGKILL)

    def test_an_interrupted_listing_names_the_driver_that_hung(self):
        for signals in ([signal.SIGINT], [signal.SIGTERM, signal.SIGTERM], [signal.SIGHUP]):
            status, stdout = self.signal_while_hanging(*signals)
            self.assertEqual(status, 130)
            self.assertIn("interrupted", probe_of(strict_json(stdout), "icd.so")["detail"])

    def signal_while_hanging(self, *signals):
        library = self.opencl(fault="fork hang")
        pids = Path(f"{library}.pids")
        pids.write_text("")
        process = self.start("--json")
        wait_until(lambda: len(pids.read_text().split()) == 2)
        for each in signals:
            process.send_signal(each)
        stdout = process.communicate()[0]
        self.assertGone(library)
        return process.returncode, stdout

    def test_an_index_after_a_lost_driver_is_doubted(self):
        self.opencl(plain_opencl(), name="bad", fault="crash")
        self.sextant("-d", "opencl:0", status=3)
        self.assertIn("may not name its usual device", self.stderr)

    def test_a_worker_of_another_build_is_refused(self):
        worker = self.dir / "worker"
        worker.write_text("#!/bin/sh\necho 'sextant-worker 9.9.9 protocol 7' >&3\n")
        worker.chmod(0o755)
        self.env["SEXTANT_WORKER"] = str(worker)
        self.assertIn("9.9.9", self.error())
        self.env["SEXTANT_WORKER"] = "/no/such/worker"
        self.assertIn("SEXTANT_WORKER is /no/such/worker", self.error())
