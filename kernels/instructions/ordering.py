"""Ways to order one thread's accesses before another's: releases and acquires, fences, and named barriers."""

from dataclasses import dataclass

from lanewise.kernels.instructions.base import ALWAYS, SCOPES, PtxKernel, Since

THREADS = 128
TURNS = 8
TEAMS, TEAM_THREADS = 7, 128  # so that barriers 1 to 14 are in use
BARRIERS: dict[str, Since] = {"bar": ALWAYS, "barrier": (70, 6.0), "barrier.cta.aligned": (70, 7.8)}
_MEMBAR_LEVELS = {"cta": "cta", "gpu": "gl", "sys": "sys"}


@dataclass(frozen=True)
class Pattern:
    """A release of the flag at %1 with the value %0, and an acquire of it into %0, at the scope that {} stands for."""

    name: str
    release: str
    acquire: str
    since: Since = ALWAYS

    def __str__(self) -> str:
        return self.name


def _fenced(name: str, before: str, after: str, since: Since = ALWAYS) -> Pattern:
    return Pattern(name, f"{before}; st.relaxed.{{}}.u32 [%1], %0;", f"ld.relaxed.{{}}.u32 %0, [%1]; {after};", since)


PATTERNS = (
    Pattern("st.release", "st.release.{}.u32 [%1], %0;", "ld.acquire.{}.u32 %0, [%1];"),
    Pattern("red.release", "red.release.{}.max.u32 [%1], %0;", "atom.acquire.{}.or.b32 %0, [%1], 0;"),
    Pattern("atom.release", "atom.release.{}.exch.b32 _, [%1], %0;", "atom.acquire.{}.cas.b32 %0, [%1], -1, 0;"),
    Pattern("atom.acq_rel", "atom.acq_rel.{}.inc.u32 _, [%1], %0;", "atom.acq_rel.{}.add.u32 %0, [%1], 0;"),
    _fenced("fence.sc", "fence.sc.{}", "fence.sc.{}"),
    _fenced("fence.acq_rel", "fence.acq_rel.{}", "fence.acq_rel.{}"),
    _fenced("fence.release", "fence.release.{}", "fence.acquire.{}", (90, 8.6)),
    _fenced("membar", "membar.LEVEL", "membar.LEVEL"),
)


def has_scope(pattern: Pattern, scope: str) -> bool:
    """`membar` is older than clusters."""
    return pattern.name != "membar" or scope in _MEMBAR_LEVELS


def messages(pattern: Pattern, scope: str) -> PtxKernel:
    """Pairs of threads take turns at a mailbox. They are in two warps at the scope `cta`, and else in two groups."""
    release, acquire = (
        text.replace("{}", scope).replace("LEVEL", _MEMBAR_LEVELS.get(scope, ""))
        for text in (pattern.release, pattern.acquire)
    )
    apart = 32 if scope == "cta" else THREADS
    since = (70, 6.3), SCOPES[scope], pattern.since
    return PtxKernel("messages", *since, release=release, acquire=acquire, apart=apart, turns=TURNS)


def _spelt(barrier: str) -> dict[str, str]:
    stem, aligned, _ = barrier.partition(".aligned")
    return {"stem": stem, "aligned": aligned}


def handover(barrier: str, level: str) -> PtxKernel:
    """In each team, one half hands values to the other through shared memory, with two barriers of the team's own."""
    return PtxKernel(
        "handover", BARRIERS[barrier], (70, 6.3), barrier=_spelt(barrier), teams=TEAMS, size=TEAM_THREADS, turns=TURNS
    ).at(level)


def barrier_votes(barrier: str, teams: int, level: str) -> PtxKernel:
    """The reductions of a barrier. One team is the whole group, and gives no count of threads."""
    return PtxKernel("barrier_votes", BARRIERS[barrier], barrier=_spelt(barrier), teams=teams, turns=TURNS).at(level)


def warp_barrier(level: str) -> PtxKernel:
    """Two lanes swap values through shared memory, from the two sides of a branch."""
    return PtxKernel("warp_barrier", (70, 6.3)).at(level)
