"""MSRL's softmax, loss and weight normalisation, compiled. A stack is views x rows x clusters."""

import numpy as np

from methods.parts.jit import ONE, ZERO, Flag, Matrix, Real, Stack, Vector, kernel
from methods.parts.kernels import exp


@kernel
def residual_softmax(hidden: Matrix, mixed: Matrix, logs: Matrix, shares: Matrix, usage: Vector) -> None:
    """By row, of hidden + mixed. `usage` sums the rows of `shares`."""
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
def loss_backward(
    logs: Stack,
    shares: Stack,
    usage: Matrix,
    alpha: Real,
    beta: Real,
    released: Flag,
    boost: Vector,
    counts: Vector,
    d_output: Stack,
) -> tuple[float, float, float]:
    """The pseudo-label, diversity and consistency terms; the gradient of their weighted sum by the logits.

    `counts` receives the number of rows that have each pseudo-label.
    """
    views, rows, clusters = logs.shape
    per_row = ONE / np.float32(rows)
    repeats = np.float32(max(views - 1, 1) if released else 1)
    pseudo_label = diversity = consistency = 0.0
    d_usage = np.empty((views, clusters), np.float32)
    for view in range(views):
        for k in range(clusters):
            mean = usage[view, k] * per_row
            diversity += repeats * mean * np.log(mean)
            d_usage[view, k] = alpha * repeats * np.log(mean)

    counts[:] = ZERO
    consensus = np.empty(clusters, np.float32)
    d_shares, d_logs = np.empty(clusters, np.float32), np.empty(clusters, np.float32)
    for i in range(rows):
        for k in range(clusters):
            consensus[k] = shares[0, i, k]
        for view in range(1, views):
            for k in range(clusters):
                consensus[k] += shares[view, i, k]
        label, best = 0, ZERO
        for k in range(clusters):
            if consensus[k] * boost[k] > best:
                label, best = k, consensus[k] * boost[k]
        counts[label] += ONE

        for view in range(views):
            for k in range(clusters):
                d_shares[k], d_logs[k] = d_usage[view, k], ZERO
            for other in range(views):
                if other < view or (other > view and not released):
                    entropy = ZERO
                    for k in range(clusters):
                        entropy -= shares[view, i, k] * logs[other, i, k]
                        d_shares[k] -= beta * logs[other, i, k]
                    consistency += float(entropy)
                if other > view or (other < view and not released):
                    for k in range(clusters):
                        d_logs[k] -= beta * shares[other, i, k]
            if released:
                pseudo_label -= shares[view, i, label]
                d_shares[label] -= ONE
            else:
                pseudo_label -= logs[view, i, label] / views
                d_logs[label] -= ONE / np.float32(views)

            total = ZERO
            for k in range(clusters):
                d_logs[k] += shares[view, i, k] * d_shares[k]
                total += d_logs[k]
            for k in range(clusters):
                d_output[view, i, k] = (d_logs[k] - shares[view, i, k] * total) * per_row
    return pseudo_label / rows, diversity, consistency / rows


@kernel
def normalisation_backward(
    direction: Matrix, length: Vector, norms: Vector, gradient: Matrix, d_length: Vector
) -> None:
    """Turn `gradient` from the weight's into the direction's."""
    for k in range(direction.shape[0]):
        along = ZERO
        for j in range(direction.shape[1]):
            along += gradient[k, j] * direction[k, j]
        d_length[k] = along / norms[k]
        scale, along = length[k] / norms[k], along / (norms[k] * norms[k])
        for j in range(direction.shape[1]):
            gradient[k, j] = scale * (gradient[k, j] - along * direction[k, j])


@kernel
def normalise(direction: Matrix, length: Vector, norms: Vector, weight: Matrix) -> None:
    for k in range(direction.shape[0]):
        total = ZERO
        for j in range(direction.shape[1]):
            total += direction[k, j] * direction[k, j]
        norms[k] = np.sqrt(total)
        scale = length[k] / norms[k]
        for j in range(direction.shape[1]):
            weight[k, j] = scale * direction[k, j]
