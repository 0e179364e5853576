"""Matrix products on a tile: a few rows of the table, with one sample in each lane of a vector.

A tile holds the values of one unit for all its samples together, then those of the next unit. So layers of
any width fill the vectors exactly, and a weight is one number broadcast to every lane.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from friedmann.networks.job import Layer
from friedmann.networks.kernel.language import Code, Index, Memory, Value, Variable


@dataclass(frozen=True)
class Vectors:
    """The processor's vector registers: floats in each, and how many there are."""

    lanes: int
    registers: int


@dataclass(frozen=True)
class Tiles:
    """Writes the operations on tiles of `samples` rows."""

    code: Code
    vectors: Vectors
    samples: int

    def unit(self, tile: Memory, index: Index) -> Memory:
        return tile + index * self.samples

    def gather(self, row: Callable[[Value], Memory], columns: int, mask: Memory, tile: Memory) -> None:
        """Transpose the table rows `row(sample)` into a tile, four columns at a time, and apply `mask`."""
        lanes = self.vectors.lanes
        with self.code.loop(self.samples, lanes) as sample:
            rows = [row(sample + lane) for lane in range(lanes)]
            with self.code.loop(columns, 4) as column:
                a, b, c, d = (_join([(row + column).load(4) for row in rows[i::4]]) for i in range(4))
                (ab_even, ab_odd), (cd_even, cd_odd) = _unzip(a, b), _unzip(c, d)
                (first, third), (second, fourth) = _unzip(ab_even, cd_even), _unzip(ab_odd, cd_odd)
                for i, values in enumerate([first, second, third, fourth]):
                    (self.unit(tile, column + i) + sample).store(values * (mask + column + i).load())

    def forward(self, layer: Layer, parameters: Memory, inputs: Memory, outputs: Memory, relu: bool) -> None:
        """outputs = relu(weightsᵀ inputs + biases)"""
        weights = parameters + layer.offset
        self._product(
            (inputs, layer.fan_in),
            (outputs, layer.fan_out),
            weight=lambda source, target: (weights + source * layer.stride + target).load(),
            start=lambda target: (weights + layer.fan_in * layer.stride + target).load(),
            finish=lambda total, _: total.at_least(0.0) if relu else total,
        )

    def backward(self, layer: Layer, parameters: Memory, inputs: Memory, errors: Memory) -> None:
        """Replace a layer's inputs with their errors: (weights errors) where the input was positive."""
        weights = parameters + layer.offset
        self._product(
            (errors, layer.fan_out),
            (inputs, layer.fan_in),
            weight=lambda source, target: (weights + target * layer.stride + source).load(),
            start=None,
            finish=lambda total, place: (place.load(total.lanes) > 0.0).choose(total, 0.0),
        )

    def _product(
        self,
        sources: tuple[Memory, int],
        targets: tuple[Memory, int],
        weight: Callable[[Index, Index], Value],
        start: Callable[[Index], Value] | None,
        finish: Callable[[Value, Memory], Value],
    ) -> None:
        """target = finish(start + Σ weight × source), with half of the registers holding running sums."""
        code, lanes = self.code, self.vectors.lanes
        zero = code.floats(0.0, lanes)
        for sample, length in code.blocks(self.samples, lanes * self.vectors.registers // 8):
            strip = range(0, length, lanes)
            for first, count in code.blocks(targets[1], 4):
                starts = [zero.like(start(first + i)) if start else zero for i in range(count)]
                sums = [[Variable(value) for _ in strip] for value in starts]
                with code.loop(sources[1]) as source:
                    values = [(self.unit(sources[0], source) + sample + at).load(lanes) for at in strip]
                    _add_outer(sums, [zero.like(weight(source, first + i)) for i in range(count)], values)
                for i, row in enumerate(sums):
                    for at, total in zip(strip, row, strict=True):
                        place = self.unit(targets[0], first + i) + sample + at
                        place.store(finish(total.value, place))

    def add_gradient(self, layer: Layer, gradient: Memory, inputs: Memory, errors: Memory) -> None:
        """gradient += inputs errorsᵀ, where the biases count as an input that is always one."""
        code, lanes = self.code, self.vectors.lanes
        zero = code.floats(0.0, lanes)

        def add_rows(first: Index, count: int, read: Callable[[Index, Value], Value]) -> None:
            for column, width in code.blocks(layer.fan_out, 4):
                sums = [[Variable(zero) for _ in range(width)] for _ in range(count)]
                with code.loop(self.samples, lanes) as sample:
                    right = [(self.unit(errors, column + j) + sample).load(lanes) for j in range(width)]
                    _add_outer(sums, [read(first + i, sample) for i in range(count)], right)
                for i, row in enumerate(sums):
                    place = gradient + layer.offset + (first + i) * layer.stride + column
                    place.store(place.load(4) + _four_totals([s.value for s in row] + [zero] * (4 - width)))

        for first, count in code.blocks(layer.fan_in, self.vectors.registers // 8):
            add_rows(first, count, lambda unit, sample: (self.unit(inputs, unit) + sample).load(lanes))
        add_rows(layer.fan_in, 1, lambda unit, sample: zero.like(1.0))


def _add_outer(sums: Sequence[Sequence[Variable]], left: Sequence[Value], right: Sequence[Value]) -> None:
    for row, a in zip(sums, left, strict=True):
        for total, b in zip(row, right, strict=True):
            total.value = a.call("fmuladd", b, total.value)


def _join(parts: Sequence[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    low, high = _join(parts[: len(parts) // 2]), _join(parts[len(parts) // 2 :])
    return low.shuffle(high, range(2 * low.lanes))


def _unzip(a: Value, b: Value) -> tuple[Value, Value]:
    """(a0 a2 b0 b2) and (a1 a3 b1 b3) in each group of four lanes: one cheap instruction each."""
    even = [group + pick for group in range(0, a.lanes, 4) for pick in (0, 2, a.lanes, a.lanes + 2)]
    return a.shuffle(b, even), a.shuffle(b, [pick + 1 for pick in even])


def _four_totals(vectors: Sequence[Value]) -> Value:
    """The sums over the lanes of four vectors, as one vector of four."""

    def fold(a: Value, b: Value) -> Value:
        even, odd = _unzip(a, b)
        return even + odd

    totals = fold(fold(*vectors[:2]), fold(*vectors[2:]))
    while (half := totals.lanes // 2) >= 4:
        totals = totals.shuffle(totals, range(half)) + totals.shuffle(totals, range(half, 2 * half))
    return totals
