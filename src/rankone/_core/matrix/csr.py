"""Loops over the rows of a CSR matrix. Weights and totals are (columns, outputs); scores are (rows, outputs)."""

import numpy as np

from rankone._core.compiled import compiled, two_sum
from rankone._core.types import Array


@compiled
def multiply(values: Array, columns: Array, ends: Array, weights: Array, scores: Array) -> None:
    if weights.shape[1] == 1:
        # Two scalar sums: vector gathers take up to four times as long on some processors.
        flat, one = weights.reshape(-1), np.uint64(1)
        for i in range(len(scores)):
            at, end, total, other = np.uint64(ends[i]), np.uint64(ends[i + 1]), scores[i, 0], flat.dtype.type(0)
            while at + one < end:
                total += values[at] * flat[columns[at]]
                other += values[at + one] * flat[columns[at + one]]
                at += one + one
            if at < end:
                total += values[at] * flat[columns[at]]
            scores[i, 0] = total + other
        return
    for i in range(len(scores)):
        for k in range(ends[i], ends[i + 1]):
            value, column = values[k], columns[k]
            for output in range(weights.shape[1]):
                scores[i, output] += value * weights[column, output]


@compiled
def scatter(values: Array, columns: Array, ends: Array, responses: Array, totals: Array) -> None:
    if totals.shape[1] == 1:
        flat = totals.reshape(-1)
        for i in range(len(responses)):
            row_values, places, response = (
                values[ends[i] : ends[i + 1]],
                columns[ends[i] : ends[i + 1]],
                responses[i, 0],
            )
            for k in range(len(row_values)):
                flat[places[k]] += row_values[k] * response
        return
    for i in range(len(responses)):
        for k in range(ends[i], ends[i + 1]):
            value, column = values[k], columns[k]
            for output in range(totals.shape[1]):
                totals[column, output] += value * responses[i, output]


@compiled
def scatter_carefully(values: Array, columns: Array, ends: Array, responses: Array, totals: Array) -> None:
    """Do as `scatter` does. Each row of `totals` has the sums, and then what their rounding lost."""
    n_outputs = responses.shape[1]
    for i in range(len(responses)):
        for k in range(np.uint64(ends[i]), np.uint64(ends[i + 1])):
            value, sums = values[k], totals[columns[k]]
            for output in range(n_outputs):
                sums[output], lost = two_sum(sums[output], value * responses[i, output])
                sums[n_outputs + output] += lost


@compiled
def add_squares(values: Array, columns: Array, ends: Array, row_weights: Array, totals: Array) -> None:
    for i in range(len(row_weights)):
        row_values, places, weight = values[ends[i] : ends[i + 1]], columns[ends[i] : ends[i + 1]], row_weights[i]
        for k in range(len(row_values)):
            totals[places[k]] += weight * row_values[k] * row_values[k]


@compiled
def raise_peaks(values: Array, columns: Array, peaks: Array) -> None:
    for k in range(len(values)):
        peaks[columns[k]] = max(peaks[columns[k]], abs(values[k]))


@compiled
def count_columns(values: Array, columns: Array, counts: Array, met: Array) -> None:
    """Count each column's entries, as far as 255, and list the columns as they are first met."""
    n_met = 0
    for k in range(len(values)):
        column, is_entry = columns[k], values[k] != 0
        count = counts[column]
        met[n_met] = column
        n_met += is_entry & (count == 0)
        counts[column] = count + (is_entry & (count < 255))


@compiled
def add_half_gram(values: Array, columns: Array, ends: Array, row_weights: Array, ones: bool, half: Array) -> None:
    """Add each pair of a row's entries once, on either side of the diagonal."""
    for i in range(len(row_weights)):
        row_values, places, weight = values[ends[i] : ends[i + 1]], columns[ends[i] : ends[i + 1]], row_weights[i]
        for k in range(len(row_values)):
            line, scaled = half[places[k]], weight * row_values[k]
            for other in range(k + 1):
                line[places[other]] += scaled * row_values[other]
            if ones:
                line[-1] += scaled
        if ones:
            half[-1, -1] += weight


@compiled
def spread_rows(values: Array, columns: Array, ends: Array, rows: Array, out: Array) -> None:
    for i in range(len(rows)):
        for k in range(ends[rows[i]], ends[rows[i] + 1]):
            out[i, columns[k]] = values[k]


@compiled
def keep_columns(
    values: Array, columns: Array, ends: Array, places: Array, new_values: Array, new_columns: Array, new_ends: Array
) -> None:
    """Move each column to its place, or drop it if that is −1. A place for a column past the last gets ones."""
    count = 0
    for i in range(len(ends) - 1):
        for k in range(ends[i], ends[i + 1]):
            place = places[columns[k]]
            new_values[count], new_columns[count] = values[k], place
            count += place >= 0
        new_values[count], new_columns[count] = 1.0, places[-1]
        count += places[-1] >= 0
        new_ends[i + 1] = count
