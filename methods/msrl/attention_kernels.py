"""The attention of `methods.msrl.attention` for one view, forward and backward.

`terms` holds four numbers for each row: its scores U and W, and the weights FLAT (which it gives to
rows j with w_j <= -u_i) and RISING (which it gets from all other rows).
"""

import numpy as np

from methods.parts.jit import DRAW_VALUES, ONE, ZERO, Draws, Matrix, Order, Real, Vector, kernel

U, W, FLAT, RISING = range(4)
# Smaller weights are lost in a float32 sum, and their squares would be slow denormals.
LEAST_EXPONENT = np.float32(-25)


@kernel
def score(hidden: Matrix, bias: Vector, vector: Matrix, terms: Matrix) -> None:
    """Add the bias to `hidden`, and fill `terms`."""
    rows, clusters = hidden.shape
    top = np.float32(-np.inf)
    for i in range(rows):
        u = w = ZERO
        for k in range(clusters):
            value = hidden[i, k] + bias[k]
            hidden[i, k] = value
            u += value * vector[0, k]
            w += value * vector[1, k]
        terms[U, i], terms[W, i] = u, w
        top = max(top, w)
    for i in range(rows):
        terms[FLAT, i] = np.exp(max(-max(terms[U, i] + top, ZERO), LEAST_EXPONENT))
        terms[RISING, i] = np.exp(max(terms[W, i] - top, LEAST_EXPONENT))


@kernel
def score_backward(
    hidden: Matrix, vector: Matrix, d_scores: Matrix, d_output: Matrix, d_hidden: Matrix, d_small: Matrix
) -> None:
    """Complete `d_hidden`, and sum the gradients of the vector's two halves and the bias in `d_small`."""
    for i in range(hidden.shape[0]):
        d_u, d_w = d_scores[U, i], d_scores[W, i]
        for k in range(hidden.shape[1]):
            d_hidden[i, k] += d_output[i, k] + d_u * vector[0, k] + d_w * vector[1, k]
        for k in range(hidden.shape[1]):
            value = hidden[i, k]
            d_small[0, k] += d_u * value
            d_small[1, k] += d_w * value
            d_small[2, k] += d_hidden[i, k]


@kernel
def dense_weights(terms: Matrix, draws: Draws, dropout: Real, weights: Matrix, totals: Vector) -> None:
    """The normalised weights after dropout, and each row's total before it."""
    rows = len(totals)
    threshold = np.uint16(dropout * DRAW_VALUES)
    for i in range(rows):
        flat, total = terms[FLAT, i], ZERO
        for j in range(rows):
            total += max(flat, terms[RISING, j])
        totals[i] = total
        scale = ONE / (total * (ONE - dropout))
        for j in range(rows):
            weight = scale * max(flat, terms[RISING, j])
            weights[i, j] = weight if draws[i, j] >= threshold else ZERO


@kernel
def dense_backward(
    terms: Matrix, weights: Matrix, totals: Vector, d_weights: Matrix, d_scores: Matrix
) -> None:
    rows = len(totals)
    for i in range(rows):
        mean = ZERO
        for j in range(rows):
            mean += weights[i, j] * d_weights[i, j]
        mean /= totals[i]
        cut, d_u = -terms[U, i], ZERO
        for j in range(rows):
            change = weights[i, j] * d_weights[i, j] - mean * terms[RISING, j]
            change = change if terms[W, j] > cut else ZERO
            d_u += change
            d_scores[W, j] += change
        d_scores[U, i] = d_u


# The sorted form sweeps up and then down the values w_j and -u_i, sorted together, with running sums.
# In `order`, j stands for w_j (the row gives to the sums) and rows + i for -u_i (the row reads them).


@kernel
def sorted_forward(
    hidden: Matrix,
    terms: Matrix,
    order: Order,
    draws: Draws,
    reach: Real,
    floor: Real,
    mixed: Matrix,
    slopes: Matrix,
    totals: Vector,
) -> None:
    """`slopes` ends as twice the derivative of a row's noise by the variance under its square root."""
    rows, clusters = hidden.shape
    sums, squares, mass = np.zeros(clusters, np.float32), np.zeros(clusters, np.float32), ZERO
    for event in order:
        if event < rows:
            mass += ONE
            for k in range(clusters):
                value = hidden[event, k]
                sums[k] += value
                squares[k] += value * value
        else:
            i = event - rows
            flat = terms[FLAT, i]
            totals[i] = flat * mass
            for k in range(clusters):
                mixed[i, k] = flat * sums[k]
                slopes[i, k] = flat * flat * squares[k]

    middle = np.float32((DRAW_VALUES - 1) / 2)
    sums, squares, mass = np.zeros(clusters, np.float32), np.zeros(clusters, np.float32), ZERO
    for event in order[::-1]:
        if event < rows:
            rising = terms[RISING, event]
            mass += rising
            for k in range(clusters):
                value = rising * hidden[event, k]
                sums[k] += value
                squares[k] += value * value
        else:
            i = event - rows
            totals[i] += mass
            share = ONE / totals[i]
            for k in range(clusters):
                noise = (np.float32(draws[i, k]) - middle) * (reach / middle)
                root = np.sqrt(slopes[i, k] + squares[k] + floor)
                mixed[i, k] = (mixed[i, k] + sums[k] + noise * root) * share
                slopes[i, k] = noise / root


@kernel
def sorted_backward(
    hidden: Matrix,
    terms: Matrix,
    order: Order,
    mixed: Matrix,
    slopes: Matrix,
    totals: Vector,
    d_output: Matrix,
    d_hidden: Matrix,
    d_scores: Matrix,
) -> None:
    rows, clusters = hidden.shape
    sums, squares, mass = np.zeros(clusters, np.float32), np.zeros(clusters, np.float32), ZERO
    d_sums, d_squares, d_mass = np.zeros(clusters, np.float32), np.zeros(clusters, np.float32), ZERO
    for event in order:
        if event < rows:
            rising, d_w = terms[RISING, event], ZERO
            mass += ONE
            for k in range(clusters):
                value = hidden[event, k]
                sums[k] += value
                squares[k] += value * value
            for k in range(clusters):
                change = rising * (d_sums[k] + rising * d_squares[k] * hidden[event, k])
                d_hidden[event, k] = change
                d_w += change * hidden[event, k]
            d_scores[W, event] = d_w + rising * d_mass
        else:
            i = event - rows
            flat, share, d_total, d_flat = terms[FLAT, i], ONE / totals[i], ZERO, ZERO
            for k in range(clusters):
                change = d_output[i, k] * share
                d_total -= change * mixed[i, k]
                d_flat += change * (sums[k] + flat * slopes[i, k] * squares[k])
            for k in range(clusters):
                change = d_output[i, k] * share
                d_sums[k] += change
                d_squares[k] += change * slopes[i, k]
            d_mass += d_total
            # With no row above the cut, all weights are equal whatever u is.
            d_scores[U, i] = -flat * (d_flat + mass * d_total) if mass < rows else ZERO

    d_sums, d_squares = np.zeros(clusters, np.float32), np.zeros(clusters, np.float32)
    for event in order[::-1]:
        if event < rows:
            for k in range(clusters):
                d_hidden[event, k] += d_sums[k] + d_squares[k] * hidden[event, k]
        else:
            i = event - rows
            flat = terms[FLAT, i]
            share = flat / totals[i]
            for k in range(clusters):
                change = d_output[i, k] * share
                d_sums[k] += change
                d_squares[k] += change * flat * slopes[i, k]
