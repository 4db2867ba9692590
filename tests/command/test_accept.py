"""Specifications, and what changed between two snapshots."""

import json
import random
import re
from xml.etree import ElementTree

from hardware import h100_cuda, h100_nvml
from nodes import node, vary
from support import DATA, Case, strict_json

SLOT = "0000:38:00.0"


class Accepting(Case):
    def setUp(self):
        super().setUp()
        self.machine = node()
        self.gpu = self.machine["devices"][3]
        self.spec = self.dir / "spec.toml"
        (self.dir / "good.json").write_text(json.dumps(self.machine))
        self.sextant("spec", "--from", "good.json", "-o", self.spec)

    def found(self, *arguments, status=1):
        self.document = strict_json(self.sextant(*arguments, "-j", status=status))
        return {(each["code"], each["pci_address"]) for each in self.document["findings"]}


class Checking(Accepting):
    def check(self, status=1):
        return self.found("check", self.spec, *self.saved(self.machine), status=status)

    def test_each_machine_meets_its_own_specification_and_no_other(self):
        machines = ["h100", "lunar-lake", "arc-desktop", "max-server", DATA / "hwloc.xml", DATA / "nccl.xml"]
        for own, other in zip(machines, machines[1:] + machines):
            self.sextant("spec", "--from", own, "-o", self.spec)
            self.assertRegex(self.sextant("check", self.spec, "--from", own), "passes all")
            self.assertTrue(self.found("check", self.spec, "--from", other))

    def test_odd_names_versions_and_sizes_meet_their_own_specification(self):
        self.gpu["memory_bytes"] = 2 ** 64 - 1
        for text in ("", " 580\u00a01 ", ">=5 beta", "580*", "v." * 100):
            self.gpu["name"] = self.gpu["views"][0]["driver_version"] = text
            self.sextant("spec", *self.saved(self.machine), "-o", self.spec)
            self.assertEqual(self.check(0), set(), text)

    def test_the_sample_of_each_version_opens_whole(self):
        self.found("check", DATA / "specification-v1.toml", "--from", DATA / "snapshot-v1-h100.json", status=0)
        self.assertEqual({each["name"].split(".")[0] for each in self.document["checks"]},
                         {"count", "model", "cores", "memory_bytes", "link_gen", "link_width", "driver", "floor", "closeness",
                          "sound"})

    def test_a_healthy_twin_passes_and_each_fault_is_named_by_its_slot(self):
        vary(self.machine, "twin", random.Random(1))
        self.assertEqual(self.check(0), set())
        self.gpu["pci"]["host_link"] |= {"width": 8, "gen": 4}
        self.gpu["views"][0]["driver_version"] = "550.54.15"
        self.gpu["measurements"][0]["value"] *= 0.9
        self.gpu |= {"name": "NVIDIA H100 PCIe", "cores": 114, "health": {"ecc_uncorrected": 2}}
        self.assertEqual(self.check(), {(code, SLOT) for code in (
            "link-narrow", "link-slow", "wrong-driver", "below-floor", "wrong-model", "too-small", "ecc-errors")})
        self.machine["devices"].remove(self.gpu)
        self.assertLessEqual({("device-missing", SLOT), ("wrong-count", None)}, self.check())

    def test_a_device_that_moved_away_is_too_far(self):
        self.spec.write_text('[[closeness]]\nclass = "PIX"\npairs = [["gpu0", "gpu3"]]')
        self.assertEqual([code for code, _ in self.found("check", self.spec, "--from", "max-server")], ["too-far"])

    def test_a_nic_that_trained_slow_or_is_down(self):
        self.pci("0000:05:00.0", 0x020700, "15b3:1021", (5, 16), files={"infiniband/mlx5_0/ports/1/state": "4: ACTIVE"})
        live = ["--sysroot", self.root]
        self.sextant("spec", *live, "-o", self.spec)
        self.write("sys/devices/pci0000:05/0000:05:00.0/current_link_speed", "8.0 GT/s PCIe")
        self.write("sys/devices/pci0000:05/0000:05:00.0/infiniband/mlx5_0/ports/1/state", "1: DOWN")
        self.assertEqual({code for code, _ in self.found("check", self.spec, *live)}, {"link-slow", "port-down"})
        self.assertEqual(self.found("doctor", *live), {("link-slow", "0000:05:00.0")})

    def test_a_check_that_could_not_run_never_passes(self):
        del self.gpu["measurements"][0]
        self.gpu["measurements"][0] |= {"status": "failed", "reason": "out of memory", "value": None}
        self.gpu["pci"]["host_link"]["gen"] = None
        self.check()
        self.assertEqual({each["name"]: each["outcome"] for each in self.document["checks"] if each["outcome"] != "passed"},
                         {"floor.fp32": "skipped", "floor.memory_read": "error", "link_gen": "skipped",
                          "sound.work-failed": "failed"})

    def test_versions_may_be_ranges(self):
        for wanted, status in ((">=580.9", 0), (">=580.200", 1), ("*", 0), ("580", 1)):
            self.spec.write_text(f'[[devices]]\nkind = "gpu"\ndriver_versions = {{cuda = "{wanted}"}}')
            self.assertEqual(len(self.check(status)), 8 * status, wanted)

    def test_mistakes_are_named_by_their_line(self):
        for text, message in (("[counts]\ngpus = 8", "line 2: there is no key 'gpus'"), ("[cuonts]", "no key 'cuonts'"),
                              ('[[devices]]\nkind = "gpu"\nmin_link_widht = 16', "line 3: there is no key"),
                              ('[[devices]]\nkind = "gpu"\n[devices.floors]\nfp23 = 1', "line 4: there is no key 'fp23'"),
                              ('[counts]\ngpu = "8"', "line 2: expected a number"), ("[counts", "not valid TOML"),
                              ('[[devices]]\nkind = "gpu"\ndriver_versions = {cuda = ">=570,<580"}',
                               "line 3: expected a version"),
                              ("# nothing", "asks for nothing"), ("version = 2", "later than version 1"),
                              ("Version = 2", "later than version 1"), ("version = 1e308", "expected a whole number"),
                              ("a." * 100_000 + "a = 1", "levels of nesting"),
                              ('"a,=".' * 100_000 + "a = 1", "levels of nesting"),
                              ("# it's\n" + "a." * 100_000 + "a = 1", "line 2: it is past"),
                              ('b = """x\n\\"""""\n' + "a." * 100_000 + "a = 1", "line 3: it is past"),
                              ("a = " + "[" * 100_000, "not valid TOML")):
            self.spec.write_text(text)
            self.assertIn(message, self.error("check", self.spec, "--from", "good.json"))

    def test_a_file_as_an_editor_saves_it(self):
        self.check(0)
        clean, text = self.document, self.spec.read_text()
        typed = text.replace("\n", "\r\n").replace('kind = "gpu"', 'Kind = "GPU"')
        for variant in (f"# {'.' * 80}\n{text}".encode(), typed.encode("utf-8-sig"),
                        typed.encode("utf-16"), text.replace("\n", "\r").encode(),
                        f"```toml\n{text}```\n".replace(" ", "\u00a0").encode()):
            self.spec.write_bytes(variant)
            self.check(0)
            self.assertEqual(self.document, clean)

    def test_junit_and_prometheus_keep_text_as_text_and_fail_what_did_not_run(self):
        self.machine["host"]["name"] = 'a"<b>\\\n'
        self.gpu["name"] = '<x y="&">\x1b'
        del self.gpu["measurements"][0]
        self.sextant("check", self.spec, *self.saved(self.machine), "-o", "out.xml", status=1)
        suite = ElementTree.parse(self.dir / "out.xml").find("testsuite")
        self.assertHas(suite.attrib, tests=str(len(suite)), failures="1", errors="1")
        self.assertIn('<x y="&">\\x1b', suite.find("testcase/failure").get("message"))
        lines = self.sextant("check", self.spec, *self.saved(self.machine), "--format", "prometheus", status=1).splitlines()
        samples = [re.fullmatch(r'(\w+\{(?:\w+="(?:[^"\\]|\\["\\])*",?)+\}) ([01])', line).groups() for line in lines
                   if line[0] != "#"]
        self.assertEqual((len(dict(samples)), [value for _, value in samples].count("0")), (len(suite) + 1, 3))

    def test_a_live_node_is_measured_afresh_and_a_lost_gpu_fails(self):
        small = h100_cuda(1, a16=1, a38=1 << 20)
        self.cuda(small)
        self.spec.write_text('[[devices]]\nkind = "gpu"\nfloors = {fp32 = 1}')
        live = ["check", self.spec, "--sysroot", self.root]
        self.assertEqual(self.found(*live, status=0), set())
        self.cuda(small, launch_error="fma32")
        self.assertEqual({code for code, _ in self.found(*live)}, {"check-not-run", "work-failed"})
        self.spec.write_text("counts = {gpu = 1}")
        self.nvml(h100_nvml(1), h100_nvml(2, error=999))
        self.assertEqual(self.found(*live), {("driver-failed", None)})


class Differences(Accepting):
    def diff(self, status=1):
        return self.found("diff", "good.json", self.saved(self.machine)[1], status=status)

    def test_what_differs_between_healthy_nodes_is_no_change(self):
        figures = [gpu["measurements"] for gpu in node()["devices"][1:]]
        for gpu, same in zip(vary(self.machine, "twin", random.Random(1))["devices"][1:], figures):
            gpu["measurements"] = same
        self.gpu["measurements"][0]["value"] *= 0.99
        self.gpu["measurements"][1] |= {"value": 0.9 * self.gpu["measurements"][1]["value"], "spread": 0.12}
        self.assertEqual(self.diff(0), set())

    def test_changes_go_by_slot_though_the_ids_shift(self):
        del self.machine["devices"][1]
        for number, gpu in enumerate(self.machine["devices"][1:]):
            gpu["id"] = f"gpu{number}"
        self.gpu["pci"]["host_link"]["width"] = 8
        self.gpu["views"][0]["driver_version"] = "590.1"
        self.gpu["measurements"][0]["value"] *= 0.95
        self.assertEqual(self.diff(), {("device-missing", "0000:18:00.0"), ("link-narrow", SLOT), ("driver-changed", SLOT),
                                       ("rate-changed", SLOT)})
        self.assertIn("cuda driver: 590.1, was 580.178.04", self.sextant("diff", "good.json", "saved.json", status=1))

    def test_one_file_is_compared_with_this_machine(self):
        self.cuda(h100_cuda(1))
        self.survey()
        self.assertEqual(self.sextant("diff", "survey.json", "--sysroot", self.root), "Nothing changed.\n")
        self.cuda()
        self.assertEqual(self.found("diff", "survey.json", "--sysroot", self.root), {("device-missing", "0000:01:00.0")})
