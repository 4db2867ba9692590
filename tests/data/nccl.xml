<!-- Composed for the tests, in the form that NCCL_TOPO_DUMP_FILE writes. -->
<system version="1">
  <cpu numaid="0" affinity="00000003,0000000f" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="1">
    <pci busid="0000:11:00.0" class="0x060400" vendor="0x1000" device="0xc010" link_speed="16.0 GT/s PCIe" link_width="8">
      <pci busid="0000:13:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="80" rank="0" gdr="1">
          <nvlink target="0000:c1:00.0" count="2" tclass="0x068000"/>
          <nvlink target="fffffff:ffff:ff" count="10" tclass="0x068000"/>
        </gpu>
      </pci>
      <pci busid="0000:14:00.0" class="0x020700" vendor="0x15b3" device="0x101b" link_speed="16 GT/s" link_width="16">
        <nic>
          <net name="mlx5_0" dev="0" speed="200000" port="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:21:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="" link_width="0">
      <gpu dev="1" sm="80" rank="1" gdr="1">
        <nvlink target="fffffff:ffff:ff" count="6" tclass="0x068000"/>
      </gpu>
    </pci>
    <nic>
      <net name="eth0" dev="1" speed="100000"/>
    </nic>
  </cpu>
  <cpu numaid="1" affinity="0000000c,000000f0" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="1">
    <pci busid="0000:81:00.0"/>
  </cpu>
</system>
