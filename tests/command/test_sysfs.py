"""What the kernel shows, with no runtime."""

import os

from support import Case, ceilings, of_kind

BRIDGE = 0x060400
GPU = 0x030000


class Devices(Case):
    def test_what_counts_as_a_device(self):
        for number, (class_code, ids) in enumerate((
            (GPU, "10de:2684"), (0x120000, "1002:74a1"), (0x120000, "8086:7d1d"), (0x118000, "1022:17f0"),
            (0x120000, "1da3:1020"), (0x0B4000, "1bcf:001c"), (0x020700, "15b3:101b"), (0x0C0600, "15b3:6732"),
            (GPU, "1a03:2000"), (GPU, "102b:0536"), (0x0B4000, "8086:4940"), (0x010802, "144d:a808"),
            (0x118000, "8086:7d03"), (0x040300, "10de:22ba"),
        )):
            self.pci(f"0000:{number + 1:02x}:00.0", class_code, ids)
        self.assertEqual([(device["id"], device["pci"]["address"][5:7]) for device in self.survey()["devices"][1:]], [
            ("gpu0", "01"), ("gpu1", "02"), ("npu0", "03"), ("npu1", "04"), ("accelerator0", "05"),
            ("accelerator1", "06"), ("nic0", "07"), ("nic1", "08")])

    def test_names_and_wide_domains(self):
        self.pci("10000:01:00.0", GPU, "10de:20b0")
        self.pci("0000:01:00.0", 0x020000, "15b3:1017", files={"net/eth2/type": 1, "infiniband/mlx5_0/node_type": 1})
        self.assertRegex(self.page(), r"gpu0 NVIDIA GA100.* 10000:01:00.0 .*nic0 .*ConnectX-5.* \(eth2, mlx5_0\)")

    def test_an_npu_without_a_driver_is_known_by_its_id(self):
        self.pci("0000:00:0b.0", 0x120000, "8086:643e", files={"freq/hw_max_freq": 1950})
        self.pci("0000:00:0c.0", 0x120000, "8086:7d1d")
        self.pci("0000:00:0d.0", 0x120000, "8086:eeee", driver="intel_vpu")
        lunar, meteor, future = of_kind(self.survey(), "npu")
        self.assertHas(lunar["npu"], source="pci_id", tile_count=None, max_tile_count=6, int8x8_macs_per_tile=2048)
        self.assertEqual(ceilings(lunar)["int8_int8"], 6 * 4096 * 1.95e9)
        self.assertIn("if no tile is fused off", lunar["ceilings"][0]["basis"])
        self.assertHas(meteor["npu"], tile_count=2, timestamp_freq_hz=38_400_000, clock_hz=None)
        self.assertEqual((meteor["ceilings"], future["npu"]["int8x8_macs_per_tile"]), ([], None))

    def test_an_accelerator_on_no_pci_bus(self):
        self.write("sys/devices/platform/fdab0000.npu/accel/accel0/dev", "261:0")
        device = self.root / "sys/devices/platform/fdab0000.npu"
        (device / "subsystem").symlink_to("../../../bus/platform")
        (self.root / "sys/class/accel/accel0").mkdir(parents=True)
        (self.root / "sys/class/accel/accel0/device").symlink_to(device)
        self.assertHas(self.survey()["devices"][1], id="accelerator0", pci=None, nodes=["/dev/accel/accel0"])

    def test_permitted_follows_the_nodes(self):
        for bus in (1, 2):
            self.pci(f"0000:0{bus}:00.0", GPU, "8086:56a0", driver="i915", files={f"drm/renderD12{bus}/dev": "226:1"})
        self.pci("0000:03:00.0", GPU, "10de:2330", driver="nvidia", files={"drm/renderD129/dev": "226:1"})
        self.write("proc/driver/nvidia/gpus/0000:03:00.0/information", "Model: \t H100\nDevice Minor: \t 4")
        self.assertEqual([gpu["permitted"] for gpu in of_kind(self.survey(), "gpu")], [None] * 3)
        for node in ("dri/renderD121", "nvidia4", "nvidiactl"):
            self.write(f"dev/{node}", "")
        self.assertEqual([gpu["permitted"] for gpu in of_kind(self.survey(), "gpu")], [True, False, True])
        self.assertIn("gpu1: this user cannot open /dev/dri/renderD122", self.page())

    def test_unknown_locality_is_null(self):
        self.pci("0000:01:00.0", GPU, "10de:2330", files={"numa_node": -1})
        self.pci("0000:02:00.0", GPU, "10de:2330", files={"numa_node": 1, "local_cpulist": "16-31,48-63"})
        self.assertEqual([(gpu["numa_node"], gpu["cpus"]) for gpu in of_kind(self.survey(), "gpu")],
                         [(None, None), (1, "16-31,48-63")])

    def test_a_damaged_tree_gives_what_it_has(self):
        self.pci("0000:01:00.0", GPU, "10de:2330", files={"max_link_speed": "Unknown speed", "max_link_width": 255})
        (self.root / "sys/bus/pci/devices/0000:02:00.0").symlink_to("../../../devices/gone")
        os.mkfifo(self.root / "sys/bus/pci/devices/0000:01:00.0/numa_node")
        (gpu,) = of_kind(self.survey(), "gpu")
        self.assertEqual((gpu["pci"]["max_link"], gpu["numa_node"]), (None, None))

    def test_a_sysroot_never_describes_this_host(self):
        self.assertHas(self.survey()["devices"][0], id="cpu0", name=None, cores=None, views=[])
        self.assertIn("/no/such/root is not a directory", self.error("--sysroot", "/no/such/root"))


class Links(Case):
    def links(self, *chain):
        """Builds a chain of (ids, link, link now) from the root port down, and gives the last one's links."""
        path = []
        for bus, (ids, *link) in enumerate(chain):
            path.append(f"0000:{bus + 1:02x}:00.0")
            self.pci("/".join(path), GPU if bus == len(chain) - 1 else BRIDGE, ids, *link)
        (self.gpu,) = of_kind(self.survey(), "gpu")
        pci = self.gpu["pci"]
        return [pci[name] and (pci[name]["gen"], pci[name]["width"]) for name in ("max_link", "current_link", "host_link")]

    def test_an_idle_card_does_not_read_as_slow(self):
        links = self.links(("8086:2030", (3, 16), (1, 16)), ("10de:2330", (5, 16), (1, 16)))
        self.assertEqual(links, [(5, 16), (1, 16), (3, 16)])
        self.assertEqual(ceilings(self.gpu)["host_to_device"], 15753846153)

    def test_the_narrow_hop_may_be_above_a_switch(self):
        links = self.links(("8086:2030", (4, 16), (4, 8)), ("10b5:9797", (4, 16), (4, 8)),
                           ("10b5:9797", (4, 16)), ("10de:20b0", (4, 16)))
        self.assertEqual((links, self.gpu["pci"]["host_link"]["limited_by"]), ([(4, 16), (4, 16), (4, 8)], "0000:01:00.0"))

    def test_an_arcs_inner_bridges_read_too_slow(self):
        links = self.links(("8086:460d", (5, 16), (4, 16)), ("8086:4fa0", (4, 16)), ("8086:4fa4", (1, 1)), ("8086:56a0", (1, 1)))
        self.assertEqual(links, [(4, 16)] * 3)

    def test_an_intel_card_with_unknown_bridges(self):
        links = self.links(("8086:352a", (5, 16)), ("8086:0bdd", (5, 16)), ("8086:0bde", (1, 1)), ("8086:0bd5", (1, 1)))
        self.assertEqual(links, [(5, 16)] * 3)

    def test_a_passed_through_arc_has_no_known_link(self):
        self.assertEqual(self.links(("8086:56a0", (1, 1))), [None] * 3)

    def test_a_radeons_inner_bridges_read_too_fast(self):
        links = self.links(("1022:1483", (4, 8)), ("1002:1478", (4, 8)), ("1002:1479", (5, 16)), ("1002:7480", (5, 16)))
        self.assertEqual(links, [(4, 8)] * 3)

    def test_every_generations_rate(self):
        for gen in range(1, 7):
            self.pci(f"0000:0{gen}:00.0", GPU, "10de:2901", (gen, 16))
        self.assertEqual([gpu["pci"]["host_link"]["bytes_per_s"] for gpu in of_kind(self.survey(), "gpu")],
                         [4e9, 8e9, 15753846153, 31507692307, 63015384615, 121e9])

    def test_integrated_gpus_have_no_links_whatever_they_claim(self):
        self.pci("0000:00:02.0", GPU, "8086:64a0", (4, 16))
        self.pci("0000:00:08.1", BRIDGE, "1022:14eb", (4, 16))
        self.pci("0000:00:08.1/0000:c4:00.0", GPU, "1002:15bf", (4, 16))
        for gpu in of_kind(self.survey(), "gpu"):
            self.assertHas(gpu["pci"], max_link=None, current_link=None, host_link=None)

    def test_a_thunderbolt_tunnels_nominal_rate_is_no_hop(self):
        links = self.links(("8086:9a23", (1, 4)), ("8086:15ef", (1, 4)), ("8086:15ef", (3, 4)), ("10de:2684", (4, 16), (3, 4)))
        self.assertEqual(links[2], (3, 4))

    def test_a_link_that_is_down_has_no_rate(self):
        self.assertIsNone(self.links(("8086:2030", (4, 16), (1, 0)), ("10de:20b0", (4, 16), (1, 63)))[2])
        self.assertNotIn("GB/s", self.page("topo"))

    def test_qemus_imitation_of_an_intel_port(self):
        self.assertEqual(self.links(("8086:3420", (1, 1)), ("10de:20b0", (4, 16))), [(4, 16)] * 3)

    def test_a_hypervisors_bridges_are_not_believed(self):
        links = self.links(("1b36:000c", (4, 32)), ("104c:8232", (1, 1)), ("104c:8233", (1, 1)), ("10de:20b0", (4, 16)))
        self.assertEqual((links, ceilings(self.gpu)["host_to_device"]), ([(4, 16)] * 3, 31507692307))


class Processor(Case):
    def build(self, model, name, clocks, flags="fpu"):
        """A package with one thread on each core."""
        info = ""
        for cpu, megahertz in enumerate(clocks):
            directory = f"sys/devices/system/cpu/cpu{cpu}"
            for file, text in (("physical_package_id", 0), ("core_id", cpu), ("thread_siblings", f"{1 << cpu:x}"),
                               ("core_siblings", f"{(1 << len(clocks)) - 1:x}")):
                self.write(f"{directory}/topology/{file}", text)
            self.write(f"{directory}/cpufreq/cpuinfo_max_freq", megahertz * 1000)
            info += (f"processor\t: {cpu}\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\n"
                     f"model name\t: {name}\nflags\t\t: {flags}\n\n")
        self.write("proc/cpuinfo", info)
        self.write("sys/devices/system/cpu/online", f"0-{len(clocks) - 1}")
        return self.survey()["devices"][0]

    def test_the_ceiling_uses_each_cores_boost_clock_and_width(self):
        self.write("sys/devices/cpu_atom/cpus", "2-3")
        cpu = self.build(0xAA, "Core Ultra", [4800, 4800, 3800, 3800])
        self.assertHas(cpu, name="Core Ultra", cores=4, cpus="0-3")
        self.assertEqual(ceilings(cpu)["fp32"], 2 * 32 * 4.8e9 + 2 * 16 * 3.8e9)

    def test_a_silver_xeon_has_one_fma_unit(self):
        self.assertEqual(ceilings(self.build(0x55, "Xeon(R) Silver 4108", [3000]))["fp64"], 16 * 3e9)
        self.assertEqual(ceilings(self.build(0x55, "Xeon(R) Gold 6148", [3000]))["fp64"], 32 * 3e9)

    def test_no_ceiling_from_a_virtual_machines_clock_or_an_unknown_model(self):
        self.assertEqual(self.build(0x8F, "Xeon", [2000], flags="fpu hypervisor")["ceilings"], [])
        self.assertEqual(self.build(0x01, "Xeon", [2000])["ceilings"], [])

    def test_the_live_cpu_ignores_hwlocs_variables(self):
        self.env["HWLOC_SYNTHETIC"] = "package:7 core:7 pu:7"
        (cpu,) = of_kind(self.json(), "cpu")
        self.assertEqual(cpu["cpu"]["threads"], os.cpu_count())

    def test_allowed_cpus_follow_the_affinity(self):
        last = max(os.sched_getaffinity(0))
        self.assertEqual(self.json(preexec_fn=lambda: os.sched_setaffinity(0, {last}))["host"]["allowed_cpus"], str(last))
