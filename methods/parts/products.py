"""Matrix products: which library is faster on this machine, and their factors in the run's precision."""

from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from methods.base import Context

# Below these, copying to and from oneDNN's tensors costs more than it saves.
LARGE_PRODUCT, NARROW_SIDE = 2**24, 32


@cache
def onednn_is_faster() -> bool:
    """Torch multiplies with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN uses it."""
    processors = Path("/proc/cpuinfo")
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and processors.exists()
        and "AuthenticAMD" in processors.read_text()
    )


def multiplies_bfloat16(device: str) -> bool:
    """Whether the hardware has bfloat16 products of its own."""
    if torch.device(device).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Older releases of torch do not say.
    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Products:
    """Where bfloat16 is not native, factors are rounded to it and multiplied as float32.

    That keeps the effect on accuracy, and is several times faster than PyTorch's own emulation.
    """

    def __init__(self, context: Context) -> None:
        self.exact = context.precision == "float32"
        self.native = not self.exact and multiplies_bfloat16(context.device)

    def factor(self, matrix: Tensor) -> Tensor:
        if self.exact:
            return matrix
        return matrix.bfloat16() if self.native else matrix.bfloat16().float()
