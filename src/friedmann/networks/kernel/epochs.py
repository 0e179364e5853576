"""The kernel itself: shuffle, then forward, loss, backward and Adam for every batch of some epochs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import reduce
from itertools import accumulate
from typing import Any

from llvmlite import ir

from friedmann.networks.job import lay_out, parameter_count, round_up
from friedmann.networks.kernel.language import FLOAT, INTEGER, POINTER, UINT32, Code, Memory, Value, Variable
from friedmann.networks.kernel.tiles import Tiles, Vectors
from friedmann.networks.recipe import BETA1, BETA2, Loss
from friedmann.networks.shuffle import encipher

# Enough samples to pay for summing a gradient over lanes, and few enough for the first-level cache.
_LARGEST_TILE = 128
_CACHE_LINE = 16
# The moments of a dead unit decay into subnormal numbers, which many processors handle very slowly.
_NEGLIGIBLE = 1e-30


@dataclass(frozen=True)
class KernelShape:
    """All that is fixed when a kernel is compiled."""

    widths: tuple[int, ...]
    loss: Loss
    batch_size: int
    vectors: Vectors

    @property
    def targets(self) -> int:
        return self.widths[-1] // (2 if self.loss == "heteroscedastic" else 1)

    @property
    def columns(self) -> int:
        """The inputs and targets of one row, in fours."""
        return round_up(self.widths[0] + self.targets, 4)

    @property
    def row_stride(self) -> int:
        """Short rows are padded so that none lies across two cache lines."""
        return _CACHE_LINE if self.columns == 12 else self.columns

    @property
    def tile(self) -> int:
        tiles = math.ceil(self.batch_size / _LARGEST_TILE)
        return round_up(math.ceil(self.batch_size / tiles), self.vectors.lanes)

    @property
    def scratch(self) -> int:
        """Floats for the gradient and for a tile of every layer."""
        return parameter_count(self.widths) + self.tile * (self.columns + sum(self.widths[1:]))


@dataclass(frozen=True)
class Arguments:
    """The kernel's arguments, in order. The arrays whose names end in `rows` hold uint32."""

    adam: Memory  # parameters, first moments, second moments
    losses: Memory  # training and validation, per epoch
    schedule: Memory  # step size and epsilon with Adam's bias corrections in them, per step
    table: Memory
    mask: Memory
    scratch: Memory  # zeros
    training_rows: Memory
    validation_rows: Memory
    shuffled_rows: Memory  # room for the training rows and one more vector
    training_count: Value
    validation_count: Value
    first_epoch: Value
    epochs: Value
    seed: Value
    grid_bits: Value
    grid_height: Value


def write_kernel(shape: KernelShape) -> Any:
    """An LLVM module with the function `train`, which takes `Arguments`."""
    module = ir.Module()
    kinds = [POINTER if field.type is Memory else INTEGER for field in fields(Arguments)]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), "train")
    code = Code(function)
    values: list[Any] = [
        Memory(code, raw, UINT32 if field.name.endswith("rows") else FLOAT)
        if field.type is Memory
        else Value(code, raw)
        for field, raw in zip(fields(Arguments), function.args, strict=True)
    ]
    _Writer(code, shape, Arguments(*values)).epochs()
    code.builder.ret_void()
    return module


class _Writer:
    def __init__(self, code: Code, shape: KernelShape, arguments: Arguments) -> None:
        self.code, self.shape, self.given = code, shape, arguments
        self.lanes = shape.vectors.lanes
        self.layers = lay_out(shape.widths)
        self.size = parameter_count(shape.widths)
        self.tiles = Tiles(code, shape.vectors, shape.tile)
        self.gradient = arguments.scratch
        starts = accumulate([0, shape.columns, *shape.widths[1:-1]])
        self.units = [self.tiles.unit(arguments.scratch + self.size, start) for start in starts]
        self.step = Variable(code.constant(0, INTEGER))

    def epochs(self) -> None:
        given = self.given
        with self.code.loop(given.epochs) as epoch:
            self.shuffle(given.first_epoch + epoch)
            losses = given.losses + 2 * epoch
            losses.store(self.sweep(given.shuffled_rows, given.training_count, learn=True))
            (losses + 1).store(self.sweep(given.validation_rows, given.validation_count, learn=False))

    def shuffle(self, epoch: Value) -> None:
        code, given = self.code, self.given
        count, *key = (
            value.cast("trunc", UINT32)
            for value in (given.training_count, given.seed, epoch, given.grid_bits, given.grid_height)
        )
        with code.loop(given.training_count, self.lanes) as first:
            indices = (code.lane_numbers(self.lanes) + first.cast("trunc", UINT32)).at_most(count - 1)
            (given.shuffled_rows + first).store(encipher(indices, *key))
        with code.loop(given.training_count) as place:
            cell = Variable((given.shuffled_rows + place).load())
            with code.repeat_while(lambda: cell.value > count - 1):
                cell.value = encipher(cell.value, *key)
            row = (given.training_rows + cell.value.cast("zext", INTEGER)).load()
            (given.shuffled_rows + place).store(row)

    def sweep(self, rows: Memory, count: Value, learn: bool) -> Value:
        """Pass once over `rows`, and return the mean loss."""
        code, shape = self.code, self.shape
        total = Variable(code.floats(0.0, self.lanes))

        def row(place: Value) -> Memory:
            number = (rows + place.at_most(count - 1)).load().cast("zext", INTEGER)
            return self.given.table + number * shape.row_stride

        with code.loop(count, shape.batch_size) as first:
            batch = (count - first).at_most(shape.batch_size)
            with code.loop(batch, shape.tile) as offset:
                start, real = first + offset, (batch - offset).at_most(shape.tile)
                self.tiles.gather(lambda i: row(start + i), shape.columns, self.given.mask, self.units[0])
                ahead = self.prefetches(lambda i: row(start + real + i), len(self.layers) * (1 + learn))
                for depth, layer in enumerate(self.layers):
                    next(ahead)
                    hidden = layer is not self.layers[-1]
                    self.tiles.forward(
                        layer, self.given.adam, self.units[depth], self.units[depth + 1], hidden
                    )
                total.value += self.loss(real, batch)
                if learn:
                    self.backward(ahead)
            if learn:
                self.adam()
        first_lane = self.given.scratch + self.size
        first_lane.store(total.value)
        summed = reduce(Value.__add__, [(first_lane + lane).load() for lane in range(self.lanes)])
        return summed / (count * shape.targets).cast("uitofp", FLOAT)

    def prefetches(self, row: Callable[[Value], Memory], shares: int) -> Iterator[None]:
        """Ask for the next tile's rows a share at a time, so that memory works while the core does."""
        columns, share = self.shape.columns, math.ceil(self.shape.tile / shares)
        straddles = _CACHE_LINE % self.shape.row_stride != 0
        for first in range(0, shares * share, share):
            with self.code.loop(share) as sample:
                address = row(sample + first)
                for column in [*range(0, columns, _CACHE_LINE), *[columns - 1] * straddles]:
                    (address + column).prefetch()
            yield

    def loss(self, real: Value, batch: Value) -> Value:
        """Sum the loss over the `real` samples, and replace the outputs with the batch loss's gradient."""
        code, lanes, targets = self.code, self.lanes, self.shape.targets
        total, one = Variable(code.floats(0.0, lanes)), code.floats(1.0, lanes)
        share = one / (batch * targets).cast("uitofp", FLOAT)
        with code.loop(targets) as target, code.loop(self.shape.tile, lanes) as sample:
            is_real = code.lane_numbers(lanes) + sample.cast("trunc", UINT32) < real.cast("trunc", UINT32)
            mean = self.tiles.unit(self.units[-1], target) + sample
            truth = self.tiles.unit(self.units[0], target + self.shape.widths[0]) + sample
            residual, weight = mean.load(lanes) - truth.load(lanes), is_real.choose(share, 0.0)
            if self.shape.loss == "mse":
                loss = residual * residual
                mean.store(2.0 * weight * residual)
            else:
                log_variance = self.tiles.unit(mean, targets)
                pull = residual * _exp(-1.0 * log_variance.load(lanes))
                loss = 0.5 * (pull * residual + log_variance.load(lanes))
                mean.store(weight * pull)
                log_variance.store(0.5 * weight * (one - pull * residual))
            total.value += is_real.choose(loss, 0.0)
        return total.value

    def backward(self, ahead: Iterator[None]) -> None:
        for depth, layer in reversed(list(enumerate(self.layers))):
            next(ahead)
            inputs, errors = self.units[depth : depth + 2]
            self.tiles.add_gradient(layer, self.gradient, inputs, errors)
            if depth:
                self.tiles.backward(layer, self.given.adam, inputs, errors)

    def adam(self) -> None:
        lanes, schedule = self.lanes, self.given.schedule + 2 * self.step.value
        step_size, epsilon = schedule.load(), (schedule + 1).load()
        with self.code.loop(self.size, lanes) as index:
            value, first, second = (self.given.adam + part * self.size + index for part in range(3))
            gradient = (self.gradient + index).load(lanes)
            mean = gradient.call("fmuladd", 1 - BETA1, BETA1 * first.load(lanes))
            square = gradient.call("fmuladd", (1 - BETA2) * gradient, BETA2 * second.load(lanes))
            first.store((mean.call("fabs") < _NEGLIGIBLE).choose(mean.like(0.0), mean))
            second.store((square < _NEGLIGIBLE).choose(square.like(0.0), square))
            value.store(value.load(lanes) - mean * step_size / (square.call("sqrt") + epsilon))
            (self.gradient + index).store(gradient.like(0.0))
        self.step.value += 1


def _exp(x: Value) -> Value:
    """exp(x) = 2ⁿ exp(r) with |r| < ln(2) / 2, where seven terms of the series reach float32 precision."""
    x = x.at_least(-80.0).at_most(80.0)
    biased = x.call("fmuladd", 1 / math.log(2), 127.5).cast("fptosi", UINT32)  # n, as a float32 stores it
    n = biased.cast("sitofp", FLOAT) - 127.0
    exact_part = 355 / 512  # of ln(2), with so few digits that n times it is not rounded
    r = n.call("fmuladd", exact_part - math.log(2), n.call("fmuladd", -exact_part, x))
    series = r.like(1 / math.factorial(7))
    for power in reversed(range(7)):
        series = series.call("fmuladd", r, 1 / math.factorial(power))
    return series * (biased << 23).cast("bitcast", FLOAT)
