"""Softmax, fused with what MSRL and TURTLE do before and after it."""

import math

import numpy as np

from methods.parts.kernels.jit import ONE, ZERO, Matrix, Real, Vector, kernel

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


@kernel
def residual_softmax(hidden: Matrix, mixed: Matrix, logs: Matrix, shares: Matrix, usage: Vector) -> None:
    """MSRL's, by row: of hidden + mixed. `usage` sums the rows of `shares`."""
    rows, clusters = hidden.shape
    for i in range(rows):
        top = np.float32(-np.inf)
        for k in range(clusters):
            top = max(top, hidden[i, k] + mixed[i, k])
        for k in range(clusters):
            logs[i, k] = hidden[i, k] + mixed[i, k] - top
    powers, results = logs.reshape(-1), shares.reshape(-1)
    for cell in range(len(powers)):
        results[cell] = exp(powers[cell])
    for i in range(rows):
        total = ZERO
        for k in range(clusters):
            total += shares[i, k]
        scale, shift = ONE / total, np.log(total)
        for k in range(clusters):
            share = shares[i, k] * scale
            shares[i, k] = share
            usage[k] += share
            logs[i, k] -= shift


@kernel
def softmax_errors(scores: Matrix, bias: Matrix, targets: Matrix, sums: Matrix) -> None:
    """TURTLE's, by column: `scores` becomes softmax(scores + bias) - targets, and `sums` its row sums."""
    clusters, rows = scores.shape
    tops, totals = np.full(rows, -np.inf, np.float32), np.zeros(rows, np.float32)
    for k in range(clusters):
        shift = bias[k, 0]
        for i in range(rows):
            tops[i] = max(tops[i], scores[k, i] + shift)
    for k in range(clusters):
        shift = bias[k, 0]
        for i in range(rows):
            share = exp(scores[k, i] + shift - tops[i])
            scores[k, i] = share
            totals[i] += share
    for k in range(clusters):
        total = ZERO
        for i in range(rows):
            error = scores[k, i] / totals[i] - targets[k, i]
            scores[k, i] = error
            total += error
        sums[k, 0] = total
