"""A user's function in the inner loop of a solver."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.fluids import Fluids
from friedmann.errors import InputError
from friedmann.usercode.faults import watching
from friedmann.usercode.functions import UserFunction

_SPREAD = np.linspace(0, 0.04, 5)


class Bound:
    """A function and the parameters of a batch.

    A solver calls it hundreds of times on short arrays, where UserFunction's guards would cost more than the
    arithmetic. So it is called directly, once that has given the guarded call's numbers in this batch.
    """

    def __init__(self, function: UserFunction, values: Values) -> None:
        self.name, self.count = function.name, len(next(iter(values.values())))
        self._function, self._values, self._direct, self._untried = function, values, False, True

    @cached_property
    def _fluids(self) -> Fluids:
        return Fluids.of(self._values)

    def has_budget(self, rows: Array) -> Array:
        """Where matter leaves room for dark energy. Elsewhere it is no fault that a solver fails."""
        return np.asarray(self._values["Omega_de"][rows] > 0 if "Omega_de" in self._values else rows >= 0)

    def parameters(self, rows: Array) -> dict[str, Array]:
        return {name: self._values[name][rows] for name in self._function.arguments if name in self._values}

    def supplied(self, rows: Array, e_folds: Array) -> dict[str, Array]:
        """`z` and `fluids`, if it takes them, at ln(1+z) of shape (..., rows)."""
        z, arguments = np.expm1(e_folds), self._function.arguments
        columns = {"z": z} if "z" in arguments else {}
        if "fluids" in arguments and "fluids" not in self._values:
            columns["fluids"] = self._fluids[rows].at(1 + z)
        return columns

    def at(self, rows: Array, e_folds: Array, **others: Array) -> Array:
        """Its one output, with a single ln(1+z) and a single value of any others for each row."""
        others = {name: others[name] for name in self._function.arguments if name in others}
        inputs = self.parameters(rows) | self.supplied(rows, e_folds) | others
        return np.array(self._function(inputs or {"z": e_folds}))

    def _unguarded(self, inputs: Values) -> Sequence[Any]:
        # Copies, because `rho *= 2` in the user's function must not change ours.
        result = self._function.function(**{name: column.copy() for name, column in inputs.items()})
        parts: Sequence[Any] = (result,) if self._function.outputs == 1 else result
        for part in parts:
            if type(part) is np.ndarray and part.dtype.kind == "c":
                raise TypeError
        return parts

    def __call__(self, inputs: Values) -> Sequence[Any]:
        """Each output, as a number or an array, for all its arguments as arrays of one length."""
        if self._direct:
            try:
                return self._unguarded(inputs)
            except (Exception, SystemExit):
                self._direct = False
        if self._untried and not self._function.takes_arrays and len(next(iter(inputs.values()))) <= 2:
            # So few points cannot show that it takes arrays, and it would be probed anew at every call.
            self._untried = False
            with watching(), suppress(InputError):
                self._function({n: np.resize(c, 5) * (1 + _SPREAD) + _SPREAD for n, c in inputs.items()})
        outputs = list(self._function(inputs).reshape(-1, self._function.outputs).T)
        if self._function.takes_arrays:
            try:
                pairs = zip(outputs, self._unguarded(inputs), strict=True)
                self._direct = all(((one == other) | np.isnan(one)).all() for one, other in pairs)
            except Exception:
                self._direct = False
        return outputs
