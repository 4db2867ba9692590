"""Writes small machines for the fuzzer to start from: the gallery's, whole and device by device, and a clinfo dump."""

import json
import sys
from pathlib import Path


def small(value):
    if isinstance(value, list):
        return [small(item) for item in value[:2] + value[2:][13::9]]
    if isinstance(value, dict):
        return {key: small(item) for key, item in value.items() if item not in (None, [], {})
                and key not in ("raw", "provenance")}
    return value


folder = Path(sys.argv[1])
for path in (Path(__file__).resolve().parents[2] / "gallery").glob("*.json"):
    machine = json.loads(path.read_text())
    (folder / path.stem).write_text(json.dumps(small(machine), separators=",:"))
    for device in machine["devices"][:3]:
        (folder / f"{path.stem}-{device['id']}").write_text(json.dumps(small(machine | {"devices": [device]}), separators=",:"))
(folder / "clinfo").write_text(json.dumps({"platforms": [{"CL_PLATFORM_NAME": "P"}], "devices": [{"online": [{
    "CL_DEVICE_NAME": "D", "CL_DEVICE_VENDOR_ID": 4318, "CL_DEVICE_TYPE": {"raw": 4}, "CL_DEVICE_MAX_COMPUTE_UNITS": 8,
    "CL_DEVICE_MAX_WORK_ITEM_SIZES": [1, 2, 3], "CL_DEVICE_PCI_BUS_INFO_KHR": "PCI-E, 0000:3b:00.0",
    "CL_DEVICE_UUID_KHR": "01020304-0506-0708-090a-0b0c0d0e0f10", "CL_DEVICE_NUMERIC_VERSION": {"raw": 12582912}}]}]}))
