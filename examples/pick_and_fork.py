"""Picks a GPU, sets its mask and forks. Only the child starts CUDA, which it could not do if the parent had."""

import multiprocessing
import os
import sys
from pathlib import Path

import sextant


def work() -> None:
    import torch  # type: ignore

    total = torch.arange(1000, device="cuda").sum().item()
    print(f"child: PyTorch sees {torch.cuda.device_count()} GPU, {torch.cuda.get_device_properties(0).uuid}; the sum is {total}")


picked = sextant.pick(kinds="gpu", min_memory_bytes=1 << 30)
if not picked:
    sys.exit("; ".join(f"{each.device}: {each.reason}" for each in picked.rejected))
os.environ.update(picked.env)
print(f"parent: chose {picked.chosen[0].name} with {picked.env}")
print(f"parent: libcuda is loaded: {'libcuda.so' in Path('/proc/self/maps').read_text()}", flush=True)

child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()
sys.exit(child.exitcode)
