"""Prints the GFLOP/s of PyTorch's fastest float32 matrix product, of several square ones."""

import timeit
from functools import partial

import torch


def rate(size: int) -> float:
    a, b, product = torch.randn(3, size, size)
    seconds = min(timeit.repeat(partial(torch.mm, a, b, out=product), number=1, repeat=9))
    return 2e-9 * size**3 / seconds


if __name__ == "__main__":
    print(f"{max(rate(size) for size in (512, 1024, 2048)):.0f}")
