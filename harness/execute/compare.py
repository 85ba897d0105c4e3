"""Comparisons of a launch's outputs with an oracle's."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lanewise.execute.accuracy import SimulatedLaunches, may_not_be_known_exactly, not_known_exactly
from lanewise.execute.blocks import blocks
from lanewise.execute.explain import NOT_COMPARED, RIGHT, UNWRITTEN, WRONG, Difference, Locate, explain
from lanewise.execute.outputs import POISON, TALLY, Tally, bits, filled_with, origin
from lanewise.model import dlpack
from lanewise.model.arguments import Array
from lanewise.model.errors import Failure, Kind
from lanewise.results.counts import numpy_count


class Wrong(Failure):
    """Outputs that are not as they should be. A failed comparison leaves its operands here, for a replay folder."""

    count: int
    sha256: str | None = None
    difference: Difference | None = None


def wrong_values(error: BaseException | None) -> dict[str, Any]:
    """The fields of a result that tell how wrong its outputs were."""
    if isinstance(error, Wrong):
        return {"wrong": error.count, "wrong_sha256": error.sha256}
    if isinstance(error, AssertionError) and error.args and isinstance(message := error.args[0], str):
        return {"wrong": numpy_count(message)}
    return {}


def overrun(detail: str, changed_bytes: int) -> Wrong:
    """The failure of a launch that wrote outside its outputs."""
    failure = Wrong(Kind.OVERRUN, detail)
    failure.count = changed_bytes
    return failure


def nothing_written(entry: str, elements: int) -> Wrong:
    """The failure of a launch that left all of its outputs as they were."""
    headline = f"all {elements} elements of the outputs of {entry} were never written"
    failure = Wrong(Kind.UNWRITTEN, f"{headline}\nif the kernel is meant to write nothing, pass an InOut for each Out")
    failure.count, failure.sha256 = elements, hashlib.sha256(f"{elements} unwritten".encode()).hexdigest()
    return failure


def assert_exact(actual: Array, expected: ArrayLike, *, where: ArrayLike | None = None) -> None:
    """Check that an output has exactly the expected bits.

    Bits are compared instead of values. A NaN equals only a NaN with the same bits, and -0.0 differs from 0.0.

    Parameters
    ----------
    actual : array
        An output of `Device.launch`, or a view of it such as a slice, `.T`, `.reshape` or `.view`.
    expected : array_like
        The right answer. It must have the dtype of `actual`. It must also have the same shape, or be a scalar.
    where : array_like of bool, optional
        The elements to compare, broadcast to the shape of `actual`. By default, every element is compared.

    Raises
    ------
    AssertionError
        If a compared element is wrong or was never written. The message lists the first wrong elements.
    TypeError
        If the dtypes differ, or `where` is not boolean.
    ValueError
        If the shapes differ, or no element is left to compare.

    Notes
    -----
    Pass the output or a view of it, and not a copy. Lanewise can then report the group and lane of each wrong element.
    It can also check elements whose right answer equals the poison: it launches the kernel again with different poison,
    to see whether the kernel really wrote them.

    On the AMD simulator, a difference in a result that the ISA defines only to some accuracy is reported as an `error`
    and not as a `mismatch`. See docs/amd.md.

    Examples
    --------
    >>> y = np.float32([1.0, -0.0])
    >>> assert_exact(y, np.float32([1.0, -0.0]))
    >>> assert_exact(y, np.float32([1.0, 0.0]), where=[True, False])
    """
    __tracebackhide__ = True
    check_bits(actual, expected, where=where)


def assert_within(actual: Array, expected: ArrayLike, bound: ArrayLike, *, where: ArrayLike | None = None) -> None:
    """Check that each element of an output is within a bound of its expected value.

    An element passes if `abs(actual - expected) <= bound`. Where NaN is expected, any NaN passes. Where an infinity is
    expected, only the same infinity passes.

    Parameters
    ----------
    actual : array
        An output of `Device.launch`, or a view of it, as for `assert_exact`.
    expected : array_like
        The right answer. It must have the shape of `actual`, or be a scalar. It can have a more precise dtype.
    bound : array_like
        The largest absolute error of each element, broadcast to the shape of `actual`.
    where : array_like of bool, optional
        The elements to compare, broadcast to the shape of `actual`. By default, every element is compared.

    Raises
    ------
    AssertionError
        If a compared element is outside its bound or was never written.
    TypeError
        If the numbers are complex, or `where` is not boolean.
    ValueError
        If the shapes differ, a bound is negative or not finite, or no element is left to compare.

    Examples
    --------
    >>> assert_within(np.float32([0.1, np.nan]), [0.1, np.nan], 2.0**-27)
    """
    __tracebackhide__ = True
    check_bound(actual, expected, bound, where=where)


def check_bits(
    actual: Array,
    expected: ArrayLike,
    *,
    where: ArrayLike | None = None,
    locate: Locate | None = None,
    kind: Kind = Kind.MISMATCH,
) -> None:
    """As `assert_exact`, for the suites, which can `locate` an element on the device."""
    __tracebackhide__ = True
    actual, wanted, defined = _operands(actual, expected, where)
    if actual.dtype != wanted.dtype:
        raise TypeError(
            f"cannot compare the bits of {actual.dtype} with those of {wanted.dtype}; convert the expected array"
        )
    _judge(actual, wanted, defined, None, locate, kind)


def check_bound(
    actual: Array,
    expected: ArrayLike,
    bound: ArrayLike,
    *,
    where: ArrayLike | None = None,
    locate: Locate | None = None,
    kind: Kind = Kind.MISMATCH,
) -> None:
    """As `assert_within`, for the suites."""
    __tracebackhide__ = True
    actual, wanted, defined = _operands(actual, expected, where)
    bounds = _spread("bound", np.asarray(_from_dlpack(bound, "the bound")), actual.shape)
    _judge(actual, wanted, defined, bounds, locate, kind)


def _within(actual: Array, expected: Array, bound: Array, defined: Array) -> Array:
    got, centre, radius = widened(actual), widened(expected), widened(bound)
    finite = np.isfinite(centre)
    if not (np.isfinite(radius) & (radius >= 0))[defined & finite].all():
        raise ValueError("a bound must be finite and not negative, or the check could not fail")
    with np.errstate(invalid="ignore", over="ignore"):
        same_special = (got == centre) | (np.isnan(got) & np.isnan(centre))
        return np.asarray(np.where(finite, np.abs(got - centre) <= radius, same_special))


def _operands(actual: Array, expected: ArrayLike, where: ArrayLike | None) -> tuple[Array, Array, Array]:
    if not isinstance(actual := _from_dlpack(actual, "the actual value"), np.ndarray | np.generic):
        hint = "; launch returns a tuple, so write `(y,) = device.launch(...)`" * isinstance(actual, tuple)
        raise TypeError(f"the actual value must be an array, not a {type(actual).__name__}{hint}")
    wanted = np.asarray(_from_dlpack(expected, "the expected value"))
    if wanted.ndim and wanted.shape != actual.shape:
        raise ValueError(f"the actual shape is {actual.shape}, but the expected one is {wanted.shape}")
    mask = np.asarray(True if where is None else _from_dlpack(where, "where="))
    if mask.dtype != np.bool_:
        raise TypeError(f"where= must be boolean, not {mask.dtype}")
    actual = np.atleast_1d(actual)
    defined = _spread("where", mask, actual.shape)
    if not defined.any():
        raise ValueError("nothing is left to compare, so this check could not fail")
    return actual, np.broadcast_to(wanted, actual.shape), defined


def _from_dlpack(value: Any, name: str) -> Any:
    return dlpack.as_numpy(value, name) if dlpack.is_array(value) else value


def _spread(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name} has the shape {array.shape}, which does not fit {shape}") from None


def widened(array: Array) -> Array:
    """In a type that holds its differences."""
    if array.dtype.kind == "c":
        raise TypeError("a bound applies to real numbers; compare the real and imaginary parts in turn")
    with np.errstate(invalid="ignore"):
        return array.astype(np.longdouble if array.dtype.itemsize >= 8 else np.float64)


def _judge(
    actual: Array, expected: Array, defined: Array, bound: Array | None, locate: Locate | None, kind: Kind
) -> None:
    __tracebackhide__ = True
    launch, marks = origin(actual), None
    tally = (launch is not None and launch.tally) or TALLY.get(Tally())
    for block in blocks(actual.shape):
        got, wanted, counted = actual[block], expected[block], defined[block]
        right = bits(got) == bits(wanted) if bound is None else _within(got, wanted, bound[block], counted)
        tally.elements += int(np.count_nonzero(counted))
        poisoned = counted & filled_with(POISON, got)
        unwritten = poisoned & ~right
        if launch is not None and (poisoned & right).any():
            # The poison passes for the answer here. Only a launch with other poison shows who put it there.
            unwritten |= poisoned & filled_with(POISON ^ 0xFF, launch.with_poison_flipped(actual)[block])
        if (wrong := (counted & ~right) | unwritten).any():
            if marks is None:
                marks = np.full(actual.shape, NOT_COMPARED, np.uint8)
                np.copyto(marks, RIGHT, where=defined)
            marks[block][wrong] = WRONG
            marks[block][unwritten] = UNWRITTEN
    if marks is not None:
        difference = Difference(actual, expected, defined, marks, bound)
        if bound is None and tally.simulated:
            raise _simulated_failure(tally.simulated, difference, locate, kind)
        raise _failure(difference, locate, kind)


def _simulated_failure(
    launches: SimulatedLaunches, difference: Difference, locate: Locate | None, kind: Kind
) -> Failure:
    """Only the elements that are known exactly count against the kernel."""
    actual, failure = difference.actual, _failure(difference, locate, kind)
    place = (None, 0) if (launch := origin(actual)) is None else (launch.simulated, launch.offset_of(actual))
    if failure.kind is Kind.UNWRITTEN:
        return failure
    if (inexact := launches.inexact(actual, *place)) is None:
        return may_not_be_known_exactly(failure.detail)
    marks = np.where(inexact, np.uint8(NOT_COMPARED), difference.marks)
    if not (marks >= WRONG).any():
        return not_known_exactly(failure.detail)
    return _failure(replace(difference, defined=difference.defined & ~inexact, marks=marks), locate, kind)


def _failure(difference: Difference, locate: Locate | None, kind: Kind) -> Wrong:
    launch = origin(difference.actual)
    detail = explain(difference, launch.geometry if launch is not None else None, locate)
    failure = Wrong(kind if difference.counts[WRONG] else Kind.UNWRITTEN, detail)
    failure.difference, failure.count, failure.sha256 = difference, difference.count, difference.sha256()
    return failure
