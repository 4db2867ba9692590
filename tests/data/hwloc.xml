<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<!-- Composed for the tests: two Intel cards of two tiles, and two NVIDIA cards under a 32-bit domain. -->
<topology version="3.0">
  <object type="Machine" cpuset="0x0000000f" allowed_cpuset="0x00000007" nodeset="0x00000007" gp_index="1">
    <object type="Package" os_index="0" cpuset="0x00000003" nodeset="0x00000005" gp_index="2">
      <info name="CPUModel" value="Example CPU"/>
      <object type="NUMANode" os_index="0" cpuset="0x00000003" nodeset="0x00000001" local_memory="1073741824"/>
      <object type="NUMANode" os_index="2" subtype="HBM" cpuset="0x00000003" nodeset="0x00000004" local_memory="1073741824"/>
      <object type="L2Cache" cpuset="0x00000003" cache_size="1048576" depth="2" cache_type="0">
        <object type="Core" cpuset="0x00000003">
          <object type="PU" os_index="0" cpuset="0x00000001"/>
          <object type="PU" os_index="1" cpuset="0x00000002"/>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[10-19]">
        <object type="Bridge" bridge_type="1-1" pci_busid="0000:10:01.0" pci_type="0604 [8086:352a] [0000:0000] 04 00" pci_link_speed="31.507692">
          <object type="Bridge" bridge_type="1-1" pci_busid="0000:11:00.0" pci_type="0604 [8086:0bdd] [0000:0000] 04 00" pci_link_speed="31.507692">
            <object type="Bridge" bridge_type="1-1" pci_busid="0000:12:01.0" pci_type="0604 [8086:0bde] [0000:0000] 04 00" pci_link_speed="0.250000">
              <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0380 [8086:0bd5] [0000:0000] 2f 00" pci_link_speed="63.015385">
                <object type="OSDev" gp_index="30" name="ze0" subtype="LevelZero" osdev_type="12">
                  <info name="LevelZeroDeviceType" value="GPU"/>
                  <info name="LevelZeroModel" value="Example GPU"/>
                  <info name="LevelZeroHBMSize" value="2048KiB"/>
                  <object type="OSDev" gp_index="31" name="ze0.0" subtype="LevelZero" osdev_type="12">
                    <info name="LevelZeroHBMSize" value="1024KiB"/>
                  </object>
                  <object type="OSDev" gp_index="32" name="ze0.1" subtype="LevelZero" osdev_type="12"/>
                </object>
              </object>
            </object>
          </object>
        </object>
        <object type="Bridge" bridge_type="1-1" pci_busid="0000:10:02.0" pci_type="0604 [8086:352a] [0000:0000] 04 00" pci_link_speed="15.753846">
          <object type="PCIDev" pci_busid="0000:18:00.0" pci_type="0380 [8086:0bd5] [0000:0000] 2f 00" pci_link_speed="63.015385">
            <object type="OSDev" gp_index="33" name="ze1" subtype="LevelZero" osdev_type="12"/>
          </object>
        </object>
        <object type="PCIDev" pci_busid="0000:10:03.0" pci_type="0207 [15b3:101b] [0000:0000] 00 00" pci_link_speed="0.000000">
          <object type="OSDev" name="ib0" osdev_type="16"/>
          <object type="OSDev" name="mlx5_0" osdev_type="48"/>
          <object type="OSDev" name="opencl0d1" subtype="OpenCL" osdev_type="12"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x0000000c" nodeset="0x00000002" gp_index="3">
      <object type="NUMANode" os_index="1" cpuset="0x0000000c" nodeset="0x00000002" local_memory="1073741824"/>
      <object type="Core" cpuset="0x0000000c">
        <object type="PU" os_index="2" cpuset="0x00000004"/>
        <object type="PU" os_index="3" cpuset="0x00000008"/>
      </object>
      <object type="Bridge" bridge_type="0-1" bridge_pci="10000:[00-04]">
        <object type="PCIDev" pci_busid="10000:03:00.0" pci_type="0300 [10de:2204] [0000:0000] a1 00" pci_link_speed="4.000000">
          <object type="OSDev" name="cuda1" subtype="CUDA" osdev_type="12">
            <info name="GPUModel" value="Example RTX"/>
            <info name="CUDAMultiProcessors" value="82"/>
          </object>
          <object type="OSDev" gp_index="40" name="nvml0" subtype="NVML" osdev_type="12">
            <info name="NVIDIAUUID" value="GPU-00000003-2222-3333-4444-555555555555"/>
          </object>
        </object>
        <object type="PCIDev" pci_busid="10000:04:00.0" pci_type="0300 [10de:2204] [0000:0000] a1 00" pci_link_speed="4.000000">
          <object type="OSDev" gp_index="41" name="nvml1" subtype="NVML" osdev_type="12"/>
        </object>
      </object>
    </object>
  </object>
  <distances2 type="OSDev" nbobjs="2" kind="9" name="NVLinkBandwidth" indexing="gp">
    <indexes length="6">40 41 </indexes>
    <u64values length="30">1000000 100000 100000 1000000 </u64values>
  </distances2>
  <distances2 type="OSDev" nbobjs="3" kind="9" name="XeLinkBandwidth" indexing="gp">
    <indexes length="9">30 31 33 </indexes>
    <u64values length="60">1000000 1000000 50664 1000000 1000000 50664 50664 50664 1000000 </u64values>
  </distances2>
  <info name="HostName" value="example"/>
</topology>
