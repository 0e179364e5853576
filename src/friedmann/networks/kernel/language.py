"""A thin layer over llvmlite, so that the kernel reads as arithmetic and loops.

Python code that uses these classes does not compute: it writes the instructions that will.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from llvmlite import ir

FLOAT, INTEGER, POINTER = ir.FloatType(), ir.IntType(64), ir.PointerType()
UINT32 = ir.IntType(32)

Operand: TypeAlias = "Value | float"
Index: TypeAlias = "Value | int"


def _operator(on_integers: str, on_floats: str = "") -> Callable[["Value", Operand], "Value"]:
    def apply(self: "Value", other: Operand) -> "Value":
        instruction = getattr(self.code.builder, on_floats if self.is_float else on_integers)
        return Value(self.code, instruction(self.raw, self.like(other).raw))

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A float, an unsigned integer or a vector of either. Scalars and Python numbers broadcast."""

    code: "Code"
    raw: Any

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__ = _operator("sub", "fsub")
    __truediv__ = _operator("udiv", "fdiv")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("lshr")

    @property
    def lanes(self) -> int:
        """The length of a vector; 0 for a scalar."""
        return getattr(self.raw.type, "count", 0)

    @property
    def is_float(self) -> bool:
        return bool(getattr(self.raw.type, "element", self.raw.type) == FLOAT)

    def like(self, other: Operand) -> "Value":
        if not isinstance(other, Value):
            return self.code.constant([other] * self.lanes or other, self.raw.type)
        return other.broadcast(self.lanes) if self.lanes and not other.lanes else other

    def broadcast(self, lanes: int) -> "Value":
        empty = ir.VectorType(self.raw.type, 1)(ir.Undefined)
        single = Value(self.code, self.code.builder.insert_element(empty, self.raw, UINT32(0)))
        return single.shuffle(single, [0] * lanes)

    def shuffle(self, other: "Value", picks: Sequence[int]) -> "Value":
        """The lanes `picks` of this vector followed by `other`."""
        mask = ir.VectorType(UINT32, len(picks))(list(picks))
        return Value(self.code, self.code.builder.shuffle_vector(self.raw, other.raw, mask))

    def __lt__(self, other: Operand) -> "Value":
        builder = self.code.builder
        compare = builder.fcmp_ordered if self.is_float else builder.icmp_unsigned
        return Value(self.code, compare("<", self.raw, self.like(other).raw))

    def __gt__(self, other: Operand) -> "Value":
        return self.like(other) < self

    def choose(self, if_true: "Value", if_false: Operand) -> "Value":
        return Value(self.code, self.code.builder.select(self.raw, if_true.raw, if_true.like(if_false).raw))

    def at_most(self, limit: Operand) -> "Value":
        return (self < limit).choose(self, limit)

    def at_least(self, limit: Operand) -> "Value":
        return (self > limit).choose(self, limit)

    def cast(self, instruction: str, element: Any) -> "Value":
        """Convert with LLVM's `instruction`, such as zext or uitofp."""
        kind = ir.VectorType(element, self.lanes) if self.lanes else element
        return Value(self.code, getattr(self.code.builder, instruction)(self.raw, kind))

    def call(self, name: str, *others: Operand) -> "Value":
        """One of LLVM's functions on float vectors, such as sqrt or fmuladd."""
        arguments = [self.raw, *(self.like(other).raw for other in others)]
        return self.code.intrinsic(f"llvm.{name}.v{self.lanes}f32", self.raw.type, arguments)


@dataclass(frozen=True, eq=False)
class Memory:
    """A pointer to 32-bit elements."""

    code: "Code"
    raw: Any
    element: Any

    def __add__(self, offset: Index) -> "Memory":
        index = offset.raw if isinstance(offset, Value) else INTEGER(offset)
        address = self.code.builder.gep(self.raw, [index], source_etype=self.element)
        address.type = POINTER
        return Memory(self.code, address, self.element)

    def load(self, lanes: int = 0) -> Value:
        kind = ir.VectorType(self.element, lanes) if lanes else self.element
        return Value(self.code, self.code.builder.load(self.raw, align=4, typ=kind))

    def store(self, value: Value) -> None:
        self.code.builder.store(value.raw, self.raw, align=4)

    def prefetch(self) -> None:
        read, keep_in_level_two, data = UINT32(0), UINT32(2), UINT32(1)
        self.code.intrinsic("llvm.prefetch.p0", ir.VoidType(), [self.raw, read, keep_in_level_two, data])


class Variable:
    """A value that changes inside a loop. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._code = initial.code
        with self._code.builder.goto_entry_block():
            self._slot = self._code.builder.alloca(initial.raw.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self._code, self._code.builder.load(self._slot))

    @value.setter
    def value(self, value: Value) -> None:
        self._code.builder.store(value.raw, self._slot)


class Code:
    """The body of one function, written from top to bottom."""

    def __init__(self, function: Any) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())
        body = function.append_basic_block()
        self.builder.branch(body)  # the entry block is kept for variables
        self.builder.position_at_end(body)

    def constant(self, value: float | Sequence[float], kind: Any) -> Value:
        return Value(self, ir.Constant(kind, value))

    def floats(self, value: float, lanes: int) -> Value:
        return self.constant([value] * lanes, ir.VectorType(FLOAT, lanes))

    def lane_numbers(self, lanes: int) -> Value:
        return self.constant(list(range(lanes)), ir.VectorType(UINT32, lanes))

    def intrinsic(self, name: str, result: Any, arguments: Sequence[Any]) -> Value:
        module, signature = self.builder.module, ir.FunctionType(result, [each.type for each in arguments])
        function = module.globals.get(name) or ir.Function(module, signature, name)
        return Value(self, self.builder.call(function, arguments))

    @contextmanager
    def repeat_while(self, condition: Callable[[], Value]) -> Iterator[None]:
        test, body, after = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().raw, body, after)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(after)

    @contextmanager
    def loop(self, stop: Index, step: int = 1) -> Iterator[Value]:
        """for index in range(0, stop, step)"""
        index = Variable(self.constant(0, INTEGER))
        with self.repeat_while(lambda: index.value < stop):
            yield index.value
            index.value += step

    def blocks(self, total: int, size: int) -> Iterator[tuple[Index, int]]:
        """Yield (start, length) inside a loop over the whole blocks, and again for what is left."""
        left = total % size
        if total >= size:
            with self.loop(total - left, size) as start:
                yield start, size
        if left:
            yield total - left, left
