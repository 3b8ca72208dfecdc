"""The Numba kernels that MSRL and TURTLE share: an exponential, and Adam with PyTorch's constants."""

import math

import numpy as np

from methods.parts.jit import Matrix, Real, Vector, kernel

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8
# Smaller probabilities change no float32 sum, and their gradients would be slow denormals.
LEAST_EXPONENT = np.float32(-50)
_SERIES = tuple(np.float32(math.log(2) ** n / math.factorial(n)) for n in range(7))


@kernel
def exp(power: Real) -> np.float32:
    """For a power up to 0, as 2^whole x 2^part. Unlike a call of the C library, this vectorises."""
    c0, c1, c2, c3, c4, c5, c6 = _SERIES
    binary = max(power, LEAST_EXPONENT) * np.float32(1 / math.log(2))
    whole = np.rint(binary)
    part = binary - whole
    series = c0 + part * (c1 + part * (c2 + part * (c3 + part * (c4 + part * (c5 + part * c6)))))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


def corrected(lr: float, step: int) -> tuple[float, float]:
    """The rate and the epsilon of a step, counted from 1, with both bias corrections folded in."""
    root = (1 - SECOND_DECAY**step) ** 0.5
    return lr * root / (1 - FIRST_DECAY**step), EPSILON * root


@kernel
def adam(values: Vector, gradient: Vector, moments: Matrix, rate: Real, epsilon: Real) -> None:
    for i in range(len(values)):
        slope = gradient[i]
        first = moments[0, i] + np.float32(1 - FIRST_DECAY) * (slope - moments[0, i])
        second = moments[1, i] + np.float32(1 - SECOND_DECAY) * (slope * slope - moments[1, i])
        moments[0, i], moments[1, i] = first, second
        values[i] -= rate * first / (np.sqrt(second) + epsilon)
