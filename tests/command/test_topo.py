"""Paths, shared uplinks and their renderings, on composed sysfs trees."""

import json
import re
import shutil
import subprocess
import unittest
from xml.etree import ElementTree

from support import DATA, Case, of_kind, pairs

BRIDGE, GPU, NIC = 0x060400, 0x030200, 0x020700
GEN4_X16, GEN4_X8, GEN3_X4 = 31507692307, 15753846153, 3938461538


class Topo(Case):
    def chain(self, path, class_code, node, links=None, **files):
        """Adds a device and the bridges above it, all Gen4 x16 but for `links`."""
        steps = [f"0000:{step}" for step in path.split()]
        for depth, step in enumerate(steps, 1):
            if not (self.root / "sys/bus/pci/devices" / step).exists():
                ids = {GPU: "10de:20b0", NIC: "15b3:101b"}[class_code] if step == steps[-1] else "10b5:9797"
                self.pci("/".join(steps[:depth]), class_code if step == steps[-1] else BRIDGE, ids,
                         (links or {}).get(step[5:], (4, 16)), files={"numa_node": node} | files)

    def server(self):
        self.numa([0, 1], [2, 3])
        self.chain("10:01.0 11:00.0 12:00.0 13:00.0", GPU, 0, {"10:01.0": (4, 8)})
        self.chain("10:01.0 11:00.0 12:01.0 14:00.0", GPU, 0)
        self.chain("10:01.0 11:00.0 12:02.0 15:00.0 16:00.0 17:00.0", GPU, 0, {"16:00.0": (3, 4)})
        self.chain("10:02.0 18:00.0", GPU, 0)
        self.chain("20:01.0 21:00.0", GPU, 0)
        self.chain("80:01.0 81:00.0", GPU, 1)
        self.chain("90:01.0 91:00.0", GPU, -1)
        for function in (0, 1):
            self.chain(f"10:01.0 11:00.0 12:03.0 19:00.{function}", NIC, 0, **{f"infiniband/mlx5_{function}/node_type": 1})

    def test_classes_and_narrowest_hops(self):
        self.server()
        found = pairs(self.survey("topo"), "class", "assumed", "bytes_per_s")
        self.assertEqual([found["gpu0", f"gpu{other}"] for other in range(1, 7)], [
            ("PIX", False, GEN4_X16), ("PXB", False, GEN3_X4), ("PHB", False, GEN4_X8), ("NODE", False, GEN4_X8),
            ("SYS", False, GEN4_X8), ("SYS", True, GEN4_X8)])
        self.assertEqual((found["nic0", "nic1"], len(found)), (("PIX", False, GEN4_X16), 36))

    def test_a_card_of_two_functions_counts_once_in_an_uplink(self):
        self.server()
        (uplink,) = self.survey("topo")["uplinks"]
        self.assertHas(uplink, address="0000:11:00.0", devices=["gpu0", "gpu1", "gpu2", "nic0", "nic1"],
                       demand_bytes_per_s=3 * GEN4_X16 + GEN3_X4)
        self.assertAlmostEqual(uplink["oversubscription"], 6.25)

    def test_a_switch_inside_a_card_counts_for_the_class_alone(self):
        for port, bus in ((0, 3), (1, 6)):
            path = "0000:00:01.0/0000:01:00.0"
            for address, class_code, ids, link in (
                (f"02:0{port}.0", BRIDGE, "10b5:9797", (4, 16)), (f"0{bus}:00.0", BRIDGE, "8086:4fa0", (4, 16)),
                (f"0{bus + 1}:01.0", BRIDGE, "8086:4fa4", (1, 1)), (f"0{bus + 2}:00.0", GPU, "8086:56a0", (1, 1)),
            ):
                self.pci(path := f"{path}/0000:{address}", class_code, ids, link)
        self.assertEqual(pairs(self.survey("topo"), "class", "bytes_per_s"), {("gpu0", "gpu1"): ("PXB", GEN4_X16)})
        self.assertEqual(self.page("topo").count("switch 0000:"), 1)

    def test_one_host_bridge_of_a_virtual_machine_may_span_nodes(self):
        self.numa([0], [1])
        self.write("proc/cpuinfo", "flags : hypervisor")
        for slot, node in enumerate((0, 0, 1, -1), 4):
            self.chain(f"00:0{slot}.0", GPU, node)
        found = pairs(self.survey("topo"), "class", "assumed")
        self.assertEqual([found["gpu0", f"gpu{other}"] for other in (1, 2, 3)], [("PHB", False), ("SYS", False), ("PHB", True)])
        self.assertIn("The fabric is virtual", self.page("topo"))

    def test_captures_with_absolute_copied_or_no_links(self):
        self.server()
        whole = self.survey("topo")
        listing = self.root / "sys/bus/pci/devices"
        targets = {entry: entry.resolve() for entry in listing.iterdir()}
        for remake in (lambda entry, target: entry.symlink_to("/" / target.relative_to(self.root)),
                       lambda entry, target: shutil.copytree(target, entry), lambda entry, target: None):
            shutil.rmtree(listing)
            listing.mkdir()
            for entry, target in targets.items():
                remake(entry, target)
            self.assertEqual(self.survey("topo"), whole)

    def test_a_snapshots_parents_may_go_round(self):
        self.server()
        snapshot = self.survey()
        snapshot["fabric"]["functions"][0]["parent"] = "0000:13:00.0"
        for name in ("text", "json", "svg", "dot", "nccl"):
            self.assertIn("0000:14:00.0", self.sextant("topo", "--format", name, *self.saved(snapshot)))

    def test_the_page(self):
        self.server()
        page = self.page("topo")
        for text in ("NUMA node 0 CPUs 0-1", "switch 0000:11:00.0 Gen4 x8 15.75 GB/s ! narrow, 6.3:1 oversubscribed",
                     "gpu2 0000:17:00.0 Gen3 x4 3.938 GB/s ! narrow for a card of Gen4 x16", "(mlx5_1)", "NUMA node unknown",
                     "gpu0 X PIX PXB PHB NODE SYS SYS? PIX PIX", "? assumed", "gpu0 0 0-1 Gen4 x8 15.75 GB/s nic0 nic1 (PIX)"):
            self.assertIn(text, page)

    def test_chosen_devices_keep_their_nodes(self):
        self.server()
        self.assertEqual(pairs(self.json("topo", "--sysroot", self.root, "-d", "gpu0,gpu4"), "class"), {("gpu0", "gpu4"): "NODE"})
        self.assertIn("NUMA node 1 CPUs 2-3", self.page("topo", "-d", "gpu0"))

    def test_sixteen_gpus_and_sixty_four_nics_make_one_short_matrix(self):
        for group in range(16):
            above = f"{group:x}0:01.0 {group:x}1:00.0 {group:x}2"
            self.chain(f"{above}:00.0 {group:x}3:00.0", GPU, group // 8)
            for nic in range(4):
                self.chain(f"{above}:0{nic + 1}.0 {group:x}{nic + 4}:00.0", NIC, group // 8)
        self.page("topo")
        rows = re.findall(r"^(\S+)(?: +(?:X|PIX|NODE|SYS)){16}$", self.sextant("topo", "--sysroot", self.root), re.M)
        self.assertEqual((len(rows), rows[16], rows[-1]), (32, "nic0-nic3", "nic60-nic63"))

    def test_nccls_file_reads_back_with_the_same_paths(self):
        self.server()
        self.sextant("topo", "--sysroot", self.root, "-o", "out.xml")
        text = (self.dir / "out.xml").read_text()
        self.assertNotRegex(text, r"<\?|\t| />")
        self.assertEqual([cpu.attrib for cpu in ElementTree.fromstring(text)], [
            {"numaid": "0", "affinity": "00000003"}, {"numaid": "1", "affinity": "0000000c"}, {"numaid": "-1"}])
        before = pairs(self.survey("topo"), "class", "bytes_per_s")
        after = pairs(self.json("topo", "--from", "out.xml"), "class", "bytes_per_s")
        # The format has no host bridges, and takes two functions on a root port for two cards.
        self.assertEqual(after, {ends: (name.replace("PHB", "NODE"), rate) for ends, (name, rate) in before.items()})

    def test_nccls_file_has_no_empty_node_and_stays_within_its_limit(self):
        self.numa([0], [1])
        self.chain("80:01.0 81:00.0", GPU, 1)
        for number in range(256):
            self.chain(f"80:02.0 82:{number // 8:02x}.{number % 8}", NIC, 1)
        system = ElementTree.fromstring(self.sextant("topo", "--sysroot", self.root, "--format", "nccl"))
        self.assertEqual([element.tag for element in system.iter()], ["system", "cpu", "pci"])

    def test_a_nearer_management_port_does_not_hide_the_fast_nic(self):
        self.chain("10:01.0 11:00.0", GPU, 0)
        self.chain("10:02.0 12:00.0", NIC, 0, {"12:00.0": (1, 1)})
        self.chain("20:01.0 21:00.0", NIC, 0)
        self.assertIn("nic0 (PHB); fast: nic1 (NODE)", self.page("topo"))

    def test_nccls_file_keeps_direct_links_and_no_idle_rate(self):
        written = self.sextant("topo", "--format", "nccl", "--from", DATA / "hwloc.xml")
        self.assertNotIn("link_speed", written)
        self.assertEqual(pairs(self.json("topo", *self.saved(written)), "direct_link_count")["gpu2", "gpu3"], 4)

    def hostile(self):
        self.server()
        snapshot = self.survey()
        of_kind(snapshot, "gpu")[0]["name"] = self.name = '</text><script>"&lt;\\N\x1b\ufffe'
        return self.saved(snapshot)

    def test_the_drawing_is_xml_with_its_narrow_hops_marked(self):
        drawing = ElementTree.fromstring(self.sextant("topo", "--format", "SVG", *self.hostile()))
        texts = [element.text for element in drawing.iter("{http://www.w3.org/2000/svg}text")]
        self.assertIn('NVIDIA </text><script>"&lt;\\N\\x1b\\xef\\xbf\\xbe', texts)
        self.assertEqual([text for text in texts if text == "narrow" or text.startswith("narrow,")],
                         ["narrow", "narrow, 6.3:1 oversubscribed"])
        self.assertIn("Gen3 x4 3.938 GB/s", texts)

    @unittest.skipUnless(shutil.which("dot"), "Graphviz is not installed")
    def test_graphviz_draws_the_dot_file(self):
        self.sextant("topo", "-o", "out.dot", *self.hostile())
        graph = json.loads(subprocess.run(["dot", "-Tjson", self.dir / "out.dot"], capture_output=True, check=True).stdout)
        drawn = [step["text"] for node in graph["objects"] for step in node["_ldraw_"] if "text" in step]
        self.assertIn('NVIDIA </text><script>"&lt;\\N\\x1b\\xef\\xbf\\xbe', drawn)
        self.assertEqual(len(graph["edges"]), 9 + 2 + 4)

    def test_formats_that_conflict(self):
        self.sextant("topo", "-o", "out.png", status=2)
        self.assertIn("give one", self.error("topo", "--format", "svg"))
        self.assertIn("'png' is not one of text, json, svg, dot, nccl", self.error("topo", "--format", "png"))
