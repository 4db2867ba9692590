"""Whatever the surroundings do, nothing hangs, and no process or half of a file is left."""

import os
import resource
import signal
import subprocess
import unittest
from pathlib import Path

from hardware import h100_cuda, plain_opencl
from support import SANITIZED, SEXTANT, Case, of_kind, strict_json, wait_until

SMALL_GPU = h100_cuda(1, a16=1, a38=1 << 20)


def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return open(writing, "wb")


def statuses(snapshot):
    return [each["status"] for each in snapshot["devices"][0]["measurements"]]


class Adversity(Case):
    def hanging_bench(self, *arguments):
        """Stuck in its second metric. Returns it, its driver and its worker's number."""
        library = self.cuda(SMALL_GPU, fault="hang", fault_at="fma64", mark=self.dir / "stuck")
        process = self.start(*arguments, "-d", "cuda:0", "--timeout", 1000)
        wait_until((self.dir / "stuck").exists)
        return process, library, int(Path(f"{library}.pids").read_text().split()[-1])

    def test_a_closed_stdout_ends_it_quietly(self):
        library = self.opencl(plain_opencl(), fault="fork")
        for command in (["--json"], ["report", "--no-measure"]):
            with closed_pipe() as pipe:
                self.sextant(*command, stdout=pipe, status=-signal.SIGPIPE)
            self.assertEqual(self.stderr, "")
        self.assertGone(library)

    def test_a_closed_stderr_does_not_cost_the_answer(self):
        self.opencl(plain_opencl(), fault="crash")
        with closed_pipe() as pipe:
            self.assertTrue(self.json(stderr=pipe, status=3)["devices"])

    def test_no_standard_descriptor_at_all(self):
        self.cuda(SMALL_GPU)
        self.sextant("bench", "-d", "cuda:0", "--metric", "fp32", "-o", "out.json", preexec_fn=lambda: os.closerange(0, 3))
        self.assertEqual(statuses(strict_json((self.dir / "out.json").read_text())), ["ok"])

    def test_a_full_disk_loses_no_measurement_and_leaves_no_part_of_a_file(self):
        self.cuda(SMALL_GPU)
        (self.dir / "out.json").write_text("old")
        text = self.sextant("bench", "-d", "cuda:0", "--metric", "fp32", "-o", "out.json", status=2,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
        self.assertEqual((statuses(strict_json(text)), (self.dir / "out.json").read_text()), (["ok"], "old"))
        self.assertIn("not cached", self.stderr)
        cached = [path for path in (self.dir / ".cache").rglob("*") if path.is_file()]
        self.assertEqual(cached + list(self.dir.glob(".sextant*")), [])

    def test_a_home_that_cannot_be_written_or_is_not_there(self):
        self.cuda(SMALL_GPU)
        for home in ("/proc", ""):  # Not even root can write to the first.
            self.env["HOME"] = home
            picked = strict_json(self.sextant("pick", "-j", "-d", "cuda:0", "--measure"))
            self.assertEqual(picked["chosen"][0]["ranked_by"], "measurement")
            self.assertIn("not cached", self.stderr)

    def test_ctrl_c_leaves_a_whole_report_of_what_was_done(self):
        process, library, _ = self.hanging_bench("report", "-o", "report.html")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
        self.assertEqual(process.returncode, 130)
        self.assertRegex((self.dir / "report.html").read_text(), "(?s)measured through cuda:0.*</html>\n$")
        self.assertGone(library)

    def test_a_signal_while_a_file_is_written_waits_for_its_end(self):
        self.write("signal.c", "#include <signal.h>\nint fsync(int file) { return raise(SIGTERM); }")
        subprocess.run(["cc", "-shared", "-fPIC", self.root / "signal.c", "-o", self.dir / "signal.so"], check=True)
        self.env |= {"LD_PRELOAD": str(self.dir / "signal.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        self.sextant("--from", "h100", "-o", "out.json", status=-signal.SIGTERM)
        self.assertEqual((len(strict_json((self.dir / "out.json").read_text())["devices"]), list(self.dir.glob(".sextant*"))),
                         (3, []))

    def test_a_killed_worker_costs_one_figure(self):
        process, library, worker = self.hanging_bench("bench", "-j", "--metric", "fp32,fp64,launch_latency")
        os.kill(worker, signal.SIGKILL)
        stdout, stderr = process.communicate(timeout=60)
        self.assertEqual((process.returncode, statuses(strict_json(stdout))), (3, ["ok", "failed", "ok"]))
        self.assertIn("SIGKILL", stderr)
        self.assertGone(library)

    def test_one_allowed_cpu(self):
        last = max(os.sched_getaffinity(0))
        snapshot = self.json("bench", "-d", "cpu:0", "--metric", "fp32,nbody", "--threads", 8,
                             preexec_fn=lambda: os.sched_setaffinity(0, {last}))
        self.assertEqual([(each["status"], each["conditions"]["cpus"]) for each in snapshot["devices"][0]["measurements"]],
                         [("ok", str(last))] * 2)

    @unittest.skipIf(SANITIZED, "the sanitizers reserve terabytes")
    def test_a_low_memory_limit(self):
        def limited(megabytes):
            return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))}

        self.pocl()
        snapshot = self.json(status=3, **limited(100))
        self.assertEqual([view["runtime"] for view in snapshot["devices"][0]["views"]], ["cpu"])
        self.assertIn("libpocl", self.stderr)
        cpu = self.json("bench", "--runtimes", "none", "-d", "cpu:0", "--metric", "fp32,memory_read", "--threads", 1,
                        **limited(40))
        self.assertEqual(statuses(cpu), ["ok", "unsupported"])
        self.sextant("nbody", "--runtimes", "none", "--bodies", 16_000_000, status=3, **limited(100))
        self.assertIn("out of memory", self.stderr)

    def test_few_descriptors(self):
        for number in range(12):
            self.opencl(plain_opencl(), name=f"icd{number}")
        snapshot = self.json("--runtimes", "opencl", status=3,
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
        failed = [probe["detail"] for probe in snapshot["probes"] if probe["status"] == "failed"]
        self.assertEqual(set(failed), {"cannot make a pipe: Too many open files"})
        self.assertEqual(len([gpu for gpu in of_kind(snapshot, "gpu") if gpu["views"]]) + len(failed), 12)

    def test_an_ignored_sigchld(self):
        library = self.opencl(plain_opencl(), fault="crash")
        ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
        self.sextant(status=3, **ignoring)
        self.assertIn("SIGSEGV", self.stderr)
        self.assertGone(library)
        self.sextant("replay", "h100", "--", SEXTANT, "--no-such-option", status=2, **ignoring)
