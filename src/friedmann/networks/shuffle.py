"""A keyed permutation that needs no memory and no order of evaluation.

Drawing a NumPy permutation for each member and epoch would cost as much as training on it. This is a
six-round Feistel cipher on a grid just larger than the number of rows (Black & Rogaway 2002). It is
written with operators on unsigned 32-bit integers alone, so the processor's kernel and JAX run this very
function, and see the same batches.
"""

from typing import Any


def grid(count: int) -> tuple[int, int]:
    """(bits, height) of a nearly square grid, 2**bits wide, with at least `count` cells."""
    bits = max(count.bit_length() // 2, 1)
    return bits, -(-count >> bits)


def scramble(value: Any) -> Any:
    """An integer hash in which every input bit reaches every output bit."""
    value = (value ^ (value >> 16)) * 0x21F0AAAD
    value = (value ^ (value >> 15)) * 0x735A2D97
    return value ^ (value >> 15)


def encipher(cell: Any, seed: Any, epoch: Any, bits: Any, height: Any) -> Any:
    """Permute the grid's cells. Repeat while the result is past the last row, to permute the rows."""
    key = scramble(scramble(seed) + epoch)
    row = cell >> bits
    column = cell - (row << bits)
    for _ in range(3):
        key = scramble(key + 1)
        column = column + scramble(row ^ key)
        column = column - ((column >> bits) << bits)
        key = scramble(key + 1)
        row = row + (((scramble(column ^ key) >> 16) * height) >> 16) - height
        row = row + (row >> 31) * height  # the sum above, modulo the height
    return (row << bits) + column
