"""`sextant nbody` on the CPU, PoCL and the stand-in CUDA driver. Answers are held to a sum made here."""

import math
import random

from hardware import h100_cuda
from support import Case

PAIR = "0,0,0,3\n0,2,0,5\n"


def direct_sum(bodies, softening):
    def pull(target, axis):
        return math.fsum(b[3] * (b[axis] - target[axis]) / math.hypot(math.dist(b[:3], target[:3]), softening) ** 3
                         for b in bodies if b is not target)

    return [[pull(target, axis) for axis in range(3)] for target in bodies]


class Nbody(Case):
    def solve(self, text, *arguments, device="cpu:0"):
        (self.dir / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        self.nbody("--input", "in.csv", "--accelerations", "out.csv", "-d", device, *arguments)
        return [[float(cell) for cell in line.split(",")] for line in (self.dir / "out.csv").read_text().splitlines()]

    def test_auto_runs_one_view_and_says_why(self):
        self.cuda(h100_cuda(0x10))
        self.pocl()
        document = self.nbody("--bodies", 64, "--device", "AUTO", "--precision", "auto", "--fp64-factor", 100)
        (run,) = document["runs"]
        self.assertHas(run, device="cpu0", runtime="cpu", precision="fp64")
        self.assertGreater(run["total_seconds"], 0)
        self.assertRegex(document["choice"]["reason"], "^fp64, since .* the limit is 100; cpu0 through cpu:0 should take")
        self.assertEqual(self.nbody("--bodies", 2000, "-d", "auto,cpu:0", "--precision", "auto", "--fp64-factor", 1)["runs"][0]
                         ["precision"], "fp32")
        self.assertIn("is for --precision auto", self.error("nbody", "--fp64-factor", 2))

    def refusal(self, text, *arguments):
        (self.dir / "in.csv").write_text(text)
        (self.dir / "out.csv").write_text("kept")
        message = self.error("nbody", "--input", "in.csv", "--accelerations", "out.csv", *arguments)
        self.assertEqual((self.dir / "out.csv").read_text(), "kept")
        return message

    def test_each_runtime_agrees_with_the_definition(self):
        self.pocl()
        self.cuda(h100_cuda(1, a16=1))
        draw = random.Random(1)
        bodies = [[draw.gauss(0, 1), draw.gauss(0, 1), draw.gauss(0, 1), draw.random()] for _ in range(301)]
        text = "".join(",".join(map(repr, body)) + "\n" for body in bodies)
        for softening in (0, 0.1):
            right = direct_sum(bodies, softening)
            for device, precision, limit in (("cpu:0", "fp32", 1e-5), ("cpu:0", "fp64", 1e-13), ("cuda:0", "fp32", 1e-5),
                                             ("opencl:0", "fp32", 1e-5), ("opencl:0", "fp64", 1e-13)):
                with self.subTest(device=device, precision=precision, softening=softening):
                    found = self.solve(text, "--softening", softening, "--precision", precision, "--timeout", 120, device=device)
                    errors = [math.dist(a, b) / math.hypot(*b) for a, b in zip(found, right, strict=True)]
                    self.assertLess(math.hypot(*errors) / math.sqrt(len(errors)), limit)

    def test_a_sphere_is_timed_and_its_plan_is_shown(self):
        (run,) = self.nbody("--bodies", 1000, "--threads", 1, "-d", "cpu:0")["runs"]
        self.assertHas(run, device="cpu0", runtime="cpu", bodies=1000, threads=1, status="ok")
        self.assertAlmostEqual(run["interactions_per_s"] * run["seconds"], 1e6, delta=1)
        self.assertRegex(self.sextant("nbody", "--bodies", 1000, "-d", "cpu:0"), r"tiles of \d+ bodies")

    def test_files_as_people_save_them(self):
        right = self.solve(PAIR)
        for text in ("\ufeffMass;Z;Y;X\r\n3;0;0;0\r\n\r\n5,0;0;2,0;0\r\n", "Two stars\n# x y z m\n0 0 0 3\n  0  2e0 0 +5",
                     "# columns: m rx ry rz\n3 0 0 0\n#9 9 9 9\n5 0 2 0\n",
                     'id,"x",y,z,mass (kg)\na,0,0,0,3\nb,0,2,0,"5"\n,,,,\n', PAIR.replace(",", "\t").encode("utf-16"),
                     f"```\n{PAIR}\n```"):
            with self.subTest(text):
                self.assertEqual(self.solve(text), right)

    def test_a_bad_row_is_named_by_its_line(self):
        for row, cause in (("1,1,one,1", "found 'one'"), ("1,1,1", "3 values"), ("1,1,nan,1", "finite"),
                           ("1,1,1,-1", "negative"), ("#N/A,0,0,1", "may be a row"), ('1,1,1,"1,000"', "thousands")):
            self.assertRegex(self.refusal(f"x,y,z,mass\n{PAIR}\n{row}\n"), f"in.csv: line 5: .*{cause}")
        self.assertIn("names no mass", self.refusal("x,y,z,charge\n" + PAIR))
        self.assertIn("line 1: it has 3 values", self.refusal("0,0,1\n" + PAIR))
        self.assertIn("line 1: the header does not name", self.refusal("# m a b c\n" + PAIR))
        self.assertIn("names no mass", self.refusal("# id x y z\n" + PAIR))
        self.assertIn("no row", self.refusal(""))

    def test_coincident_bodies_need_softening(self):
        self.assertIn("line 1 and line 3 are coincident", self.refusal(PAIR + "0,0,0,1\n", "--softening", 0))
        self.assertEqual(len(self.solve(PAIR + "0,0,0,1\n")), 3)

    def test_massless_bodies_may_coincide(self):
        found = self.solve("0,0,0,4\n2,0,0,0\n2,0,0,0\n", "--softening", 0, "--precision", "fp64")
        self.assertEqual([round(row[0], 12) for row in found], [0, -1, -1])

    def test_one_close_pair_among_many_is_not_missed_by_the_check(self):
        draw = random.Random(2)
        rows = [f"{draw.random()},{draw.random()},{draw.random()},1" for _ in range(3000)]
        rows[1234:1236] = ["0.7,0.7,0.7,1", "0.700001,0.7,0.7,1"]
        (self.dir / "in.csv").write_text("\n".join(rows))
        document = self.nbody("--input", "in.csv", "--softening", 0, "--precision", "fp32", status=1)
        self.assertIn("need the precision fp64", document["not_run"][0]["reason"])

    def test_the_answer_replaces_no_other_file_and_comes_from_the_cpus_own_kernel(self):
        self.pocl()
        (self.dir / "in.csv").write_text(PAIR)
        self.assertIn("would replace in.csv", self.error("nbody", "--input", "in.csv", "--accelerations", "./in.csv"))
        self.assertEqual([run["runtime"] for run in self.nbody("--input", "in.csv", "--accelerations", "out")["runs"]], ["cpu"])

    def test_a_wrong_or_crashing_kernel_gives_no_figure_and_spares_the_others(self):
        for settings, status, cause in (({"wrong_kernel": "nbody32"}, 1, "RMS relative error"),
                                        ({"fault": "crash", "fault_at": "nbody32"}, 3, "SIGSEGV")):
            self.cuda(h100_cuda(1, a16=1), **settings)
            document = self.nbody("--bodies", 100, "--precision", "fp32", status=status)
            self.assertEqual([run["runtime"] for run in document["runs"]], ["cpu"])
            self.assertIn(cause, document["not_run"][0]["reason"])
            self.assertIsNone(document["not_run"][0]["seconds"])

    def test_bad_options(self):
        for arguments in (("--bodies", 0), ("--bodies", 1 << 25), ("--softening", -1), ("--softening", "nan"),
                          ("--precision", "fp16"), ("--bodies", 5, "--input", "in.csv"), ("--accelerations", "no/such/dir")):
            with self.subTest(arguments):
                self.assertTrue(self.error("nbody", *arguments))
