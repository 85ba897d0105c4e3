"""Runs one case on one device, and makes its result. The plugin, the fuzzer, the self-test and replay all come here."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol

from lanewise.build.packs import NotPacked, Parcel
from lanewise.execute.compare import Wrong, wrong_values
from lanewise.execute.device import Device, NotExecuted, Skipped, raise_skipped
from lanewise.execute.offline import OfflineTarget
from lanewise.execute.outputs import TALLY, Tally
from lanewise.execute.session import DeviceSession
from lanewise.execute.target import Target
from lanewise.execute.thread_order import Order
from lanewise.execute.used import Used
from lanewise.model import vendors
from lanewise.model.capabilities import CompilerInfo, Needs
from lanewise.model.errors import Failure, Kind, MachineFault, Unavailable
from lanewise.model.kernel import Kernel
from lanewise.results.records import Case, Execution, Status
from lanewise.results.waivers import Waiver, waived, with_likely_cause

Body = Callable[[Device], object]  # launches and compares


@dataclass(frozen=True)
class CaseSpec:
    """What is known of a case before it runs."""

    id: str
    device: str  # its name in the results
    needs: Sequence[Needs] = ()
    kernel: Kernel | None = None
    built_in: bool = False
    waivers: Sequence[Waiver] = ()
    seed: int | None = None
    rerun: Callable[[], str | None] = lambda: None  # the command, should it fail
    describe: Callable[[BaseException], str] = repr  # an exception that is no Failure
    skip: Callable[[str], NoReturn] = raise_skipped
    order: Order = Order.USUAL
    may_batch: bool = False  # its user's kernels; see unbatched.py


def run_case(
    case: CaseSpec, target: Target | Unavailable, body: Body, alone_with: tuple[str, ...] | None = None
) -> "Attempt":
    """Gate the case, then run `body`; with no device, only build its kernel.

    Triage gives `alone_with`: each kernel is then built by itself, with those options too.
    """
    attempt, started = Attempt(case, target, alone_with), time.perf_counter()
    try:
        if attempt.lacks:
            raise Skipped(attempt.lacks)
        if isinstance(target, OfflineTarget) and case.kernel:
            attempt.build([case.kernel])
        else:
            body(attempt.open_device())
        attempt.require_a_check()
    except Skipped as reason:
        attempt.skip(str(reason))
    except NotExecuted:
        pass
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        attempt.fail(error)
    return attempt.finish(time.perf_counter() - started)


class UnexpectedPass(Failure):
    """A test that pytest has failed, though it raised no exception."""


class Rerun(Protocol):
    """Runs a case again from its start, with one thing changed."""

    def __call__(
        self, alone_with: tuple[str, ...] | None = None, *, on_baseline: bool = False, order: Order = Order.USUAL
    ) -> "Attempt": ...


class Attempt:
    """One run of a case: its result, and the evidence for it. pytest's phases take `run_case`'s steps one by one."""

    def __init__(self, case: CaseSpec, target: Target | Unavailable, alone_with: tuple[str, ...] | None) -> None:
        self.case, self.target, self._alone_with = case, target, alone_with
        offered = None if isinstance(target, Unavailable) else target.capabilities
        self._simulated = bool(offered and offered.simulated)
        self.result = Case(case.id, case.device, offered.target if offered else case.device, Status.PASS)
        self.error: BaseException | None = None
        self.device: Device | None = None
        self.notes: list[str] = []  # for the terminal, from what reruns have shown
        self.parcel: Parcel | None = None  # what it built for a pack
        self.lacks: str | None = None  # the capability for want of which it skips
        if offered:
            unmet = filter(None, (needs.unmet_by(offered) for needs in case.needs))
            self.lacks = next(unmet, None) or (case.kernel._unmet_by(offered) if case.kernel else None)
        self._dialects: list[str] = []  # of the kernels that it has built with no device
        self._used = Used()  # likewise
        self._vendors = vendors.ANY  # that might run any of its kernels, where it could build none
        TALLY.set(tally := Tally())
        self._tally = tally

    @property
    def compiler(self) -> CompilerInfo | None:
        """The one that built its last kernel: the device's, unless that kernel went another way."""
        if isinstance(self.target, Unavailable):
            return None
        guests = self._guests()
        return (guests[-1] if guests else None) or self.target.capabilities.compiler

    def _guests(self) -> list[CompilerInfo | None]:
        """For each of its kernels, as `Target.guest_compiler`."""
        if isinstance(self.target, Unavailable):
            return []
        return list(map(self.target.guest_compiler, self.device._dialects if self.device else self._dialects))

    def open_device(self) -> Device:
        """The same one each time."""
        if isinstance(self.target, MachineFault):
            raise self.target
        if not isinstance(self.target, DeviceSession):
            raise Failure(Kind.ERROR, f"device {self.case.device}: {self.target}")
        if not self.device:
            case = self.case
            self.device = Device(
                self.target,
                case.needs,
                built_in=case.built_in,
                alone_with=self._alone_with,
                skip=case.skip,
                order=case.order,
                may_batch=case.may_batch,
            )
        return self.device

    def build(self, kernels: Sequence[Kernel]) -> None:
        """In place of the case's body, where there is no device."""
        if not isinstance(target := self.target, OfflineTarget):
            raise Failure(Kind.ERROR, f"target {self.case.device}: {target}")
        reasons = [kernel._unmet_by(target.capabilities) or _why_unbuilt(kernel, target) for kernel in kernels]
        if all(reasons):
            self._vendors = frozenset[str]().union(*(kernel._vendors() for kernel in kernels)) or vendors.ANY
            self.case.skip(
                next(
                    filter(None, reasons),
                    "no Kernel was found in the test's parameters or globals, so there is nothing to build",
                )
            )
        self.result = replace(self.result, execution=Execution.COMPILED)
        failures, least_archs = [], [need.min_arch for need in self.case.needs]
        for kernel, reason in zip(kernels, reasons, strict=True):
            self._dialects += [] if reason else [kernel._dialect(target.capabilities)]
            try:
                if not reason and (seen := target.build(kernel, least_archs, self._used)):
                    self.result = replace(self.result, machine_code=seen)
            except Failure as failure:  # the others still belong in the pack
                failures.append(failure)
        if failures:
            raise failures[0]

    def require_a_check(self) -> None:
        """After its body. A built-in case may not pass on nothing."""
        compared = self.device and self.device._launches and self._tally.elements
        if self.case.built_in and not (compared or self.result.execution):
            raise Failure(Kind.ERROR, "the case passed without launching and comparing anything")

    @property
    def raised_nothing(self) -> bool:
        """Whether the test ran to its end. A strict xfail that does so has failed all the same."""
        return self.result.status is Status.PASS or isinstance(self.error, UnexpectedPass)

    def skip(self, reason: str) -> None:
        """Unless it has failed already."""
        if self.result.status is Status.PASS:
            self.result = replace(self.result, status=Status.SKIP, reason=reason)

    def fail(self, error: BaseException, waiver: dict[str, str] | None = None) -> Case:
        """Returns the result that `error` comes to. The first one that is not waived is the case's."""
        spec = self.case
        if isinstance(error, Failure):
            kind, detail = error.kind, error.detail
        else:
            kind = Kind.MISMATCH if isinstance(error, AssertionError) and not spec.built_in else Kind.ERROR
            detail = spec.describe(error)
            if kind is Kind.MISMATCH and (launches := self._tally.simulated) and (doubt := launches.doubt(detail)):
                error, kind, detail = doubt, doubt.kind, doubt.detail
        if kind is Kind.ERROR and isinstance(error, Failure) and self._simulated:
            waiver = None  # what the simulator cannot judge is not the failure that an xfail expects
        status = Status.KNOWN if waiver else Status.FAIL
        unpacked = isinstance(error, NotPacked) if kind is Kind.ERROR else None
        case = replace(self.result, status=status, kind=kind, detail=detail, waiver=waiver, unpacked=unpacked)
        case = replace(case, seed=spec.seed, rerun=spec.rerun(), **wrong_values(error))
        case = waived(case, self.compiler, spec.waivers)
        if spec.built_in and self.compiler and not case.waived_by("user"):
            case = with_likely_cause(case, self.compiler)
        if self.result.status is not Status.FAIL:
            self.result, self.error = case, error
        return case

    def finish(self, seconds: float) -> "Attempt":
        """Complete the result."""
        device, skipped = self.device, self.result.status is Status.SKIP
        known: dict[str, Any] = {"seconds": round(seconds, 4)}
        self.lacks = self.lacks or (device._lacks if device else None)
        if skipped and self._is_another_vendors():
            known["applicable"] = False
        if isinstance(self.target, OfflineTarget):
            self.parcel = self.target.packer.take()
        if device and device._attempts and not skipped:
            imitated = sorted(device._imitated) or None
            known |= {"execution": device._execution, "compared": self._tally.elements, "imitated": imitated}
        if not skipped:
            known |= (device._used if device else self._used).fields()
        if any(guests := self._guests()) and not isinstance(self.target, Unavailable):
            used = (guest or self.target.capabilities.compiler for guest in guests)
            stages = dict.fromkeys((each.name, each.version, each.sha256) for one in used if one for each in one.stages)
            known["stages"] = [dict(zip(("name", "version", "sha256"), stage, strict=True)) for stage in stages]
        self.result = replace(self.result, **known)
        # Large arrays get no replay folder, and triage would hold a copy for each attempt.
        if self.error and device and (call := device._last_call) and call.too_large:
            self.error.__traceback__ = None
            if isinstance(self.error, Wrong):
                self.error.difference = None
        return self

    def _is_another_vendors(self) -> bool:
        if isinstance(self.target, Unavailable):
            return False
        able = vendors.meeting(*self.case.needs) & (self.device._vendors if self.device else self._vendors)
        able &= self.case.kernel._vendors() if self.case.kernel else vendors.ANY
        # A user's case that no vendor could run is a mistake, which must stay in view.
        return bool(able or self.case.built_in) and vendors.exclude(able, self.target.capabilities)

    def amend(self, *notes: str, **changes: Any) -> None:
        """Change the finished result, and say why."""
        self.result = replace(self.result, **changes)
        self.notes += notes

    def checked(self) -> "Attempt":
        """Raises Unavailable if the device or the machine failed, so that the result says nothing of the case."""
        if isinstance(self.error, Unavailable):
            raise self.error
        return self


def _why_unbuilt(kernel: Kernel, target: OfflineTarget) -> str | None:
    lacks = kernel._lacks_signature(target.capabilities)
    return "needs signature=, to build a Triton kernel without launching it" if lacks else None
