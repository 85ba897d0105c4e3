"""Deals bundles to xdist's workers, and takes back those of a worker that dies."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lanewise.plugin.distributed.bundles import Bundle

Node = Any  # xdist's WorkerController
# A test that was running when this many workers died is what kills them.
STRIKES = 2
_GOLDEN = 0.618034  # its multiples spread evenly between whole numbers
_LONGEST_FROM = 1000  # in cost; such a bundle takes even longer than triage
_MIXED_FROM = 32  # in cost; cheaper bundles keep their order


@dataclass
class _Queue:
    depth: int  # how many bundles it holds: the one that runs, and those that compile meanwhile
    bundles: deque[list[int]] = field(default_factory=deque)


class Scheduler:
    """xdist's `Scheduling`, but a worker gets tests only once the controller has admitted it."""

    def __init__(self, announce: Callable[[Node, list[int], list[int]], None], ended: Callable[[int], None]) -> None:
        """`announce` tells a worker of tests that it is about to get, and of those among them that it must fail.

        `ended` hears of each test that is done.
        """
        self.awaited: set[Node] = set()  # started, and not yet admitted or dismissed
        self._ids: Sequence[str] = ()
        self.strikes: Counter[int] = Counter()
        self._announce = announce
        self._ended = ended
        self._nodes: list[Node] = []
        self._queues: dict[Node, _Queue] = {}
        self._pending: deque[list[int]] = deque()
        self._reported: set[Node] = set()  # those whose current test has its result already

    def offer(self, ids: Sequence[str], bundles: Iterable[Bundle]) -> None:
        self._ids = ids
        # The dearest first, so that the run does not end with one worker on a long one. Those of like cost are mixed,
        # so that some keep the compilers busy while others keep the workers busy.
        mixed = sorted(bundles, key=lambda bundle: bundle.tests[0] * _GOLDEN % 1 if bundle.cost >= _MIXED_FROM else 0)
        mixed.sort(
            key=lambda bundle: (not (bundle.early or bundle.cost >= _LONGEST_FROM), -int(bundle.cost).bit_length())
        )
        self._pending += (bundle.tests for bundle in mixed)

    def admit(self, node: Node, depth: int) -> None:
        self._queues[node] = _Queue(depth)

    def note_result(self, node: Node) -> None:
        self._reported.add(node)

    @property
    def stranded(self) -> bool:
        """Whether there are tests that no worker is left to take."""
        return bool(self._pending) and not self.awaited and all(node.shutting_down for node in self._queues)

    @property
    def nodes(self) -> list[Node]:
        return list(self._nodes)

    @property
    def collection_is_completed(self) -> bool:
        return not self.awaited

    @property
    def has_pending(self) -> bool:
        return bool(self._pending) or any(hand.bundles for hand in self._queues.values())

    @property
    def tests_finished(self) -> bool:
        return not self.awaited and not self.has_pending

    def add_node(self, node: Node) -> None:
        self._nodes.append(node)

    def add_node_collection(self, node: Node, *collection: object) -> None:
        """The controller has seen it already."""

    def schedule(self) -> None:
        # In rounds, so that a small run is spread too.
        while self._pending and (wanting := [node for node in self._queues if self._wants_more(node)]):
            for node in wanting[: len(self._pending)]:
                self._send(node, self._pending.popleft())
        if not self._pending:
            for node in self._queues:
                if not node.shutting_down:
                    node.shutdown()  # a worker starts a test only once it knows what follows

    def mark_test_complete(self, node: Node, item_index: int, duration: float = 0) -> None:
        self._reported.discard(node)
        self._ended(item_index)
        bundles = self._queues[node].bundles
        bundles[0].remove(item_index)
        if not bundles[0]:
            bundles.popleft()
            self.schedule()

    def mark_test_pending(self, item: str) -> None:
        self._pending.appendleft([self._ids.index(item)])
        self.schedule()

    def remove_node(self, node: Node) -> None:
        """Names no crashed test to xdist, which would fail one whose worker was merely killed."""
        self._nodes = [other for other in self._nodes if other is not node]  # it may have died before it was added
        if (hand := self._queues.pop(node, None)) and hand.bundles:
            if node in self._reported:
                del hand.bundles[0][0]
            else:
                self.strikes[hand.bundles[0][0]] += 1
            self._pending.extendleft(filter(None, reversed(hand.bundles)))
            self.schedule()

    def _wants_more(self, node: Node) -> bool:
        hand = self._queues[node]
        return len(hand.bundles) < hand.depth and not node.shutting_down

    def _send(self, node: Node, tests: list[int]) -> None:
        self._queues[node].bundles.append(list(tests))
        with suppress(OSError):  # it has just died, and `remove_node` will take these back
            self._announce(node, tests, [test for test in tests if self.strikes[test] >= STRIKES])
            node.send_runtest_some(tests)
