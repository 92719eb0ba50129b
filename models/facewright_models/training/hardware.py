"""Where a run computes: device, precision, and the other processes that `torchrun` started."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from facewright.errors import SetupError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    rank: int
    processes: int

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def greatest(self, *values: float) -> list[float]:
        """Each value's maximum over the processes, whose clocks and signals differ."""
        if self.processes == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return shared.tolist()


@contextmanager
def claim_hardware(device: str, precision: str) -> Iterator[Hardware]:
    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("no_cuda", "PyTorch finds no CUDA device. Check the driver, or use cpu.")
    if device != "cpu" and torch.cuda.is_available():
        chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(chosen)
        torch.backends.cudnn.benchmark = True  # a run's batches all have one shape
        fastest = "bfloat16" if torch.cuda.is_bf16_supported(False) else "float16"
    else:
        chosen = torch.device("cpu")
        fastest = "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"
        _keep_freed_memory()
    dtype = getattr(torch, fastest if precision == "auto" else precision)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Hardware(chosen, dtype, 0, 1)
        return
    distributed.init_process_group("nccl" if chosen.type == "cuda" else "gloo")
    try:
        yield Hardware(chosen, dtype, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _keep_freed_memory() -> None:
    """glibc hands large blocks back after every step, and faulting them in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
