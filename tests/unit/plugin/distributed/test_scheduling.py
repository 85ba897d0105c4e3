"""The order in which bundles go to workers."""

from unittest.mock import Mock

from lanewise.plugin.distributed.bundles import Bundle
from lanewise.plugin.distributed.scheduler import Scheduler


def test_early_ones_lead_dear_ones_are_mixed_and_cheap_ones_end_the_run_in_order():
    bundles = [
        Bundle([0], 1),
        Bundle([1], 1),
        *(Bundle([each], 64 + each) for each in range(2, 9)),
        Bundle([9], 2, True),
    ]
    order, node = [], Mock(shutting_down=False)
    scheduler = Scheduler(lambda node, tests, condemned: order.extend(tests), lambda test: None)
    scheduler.admit(node, len(bundles))
    scheduler.offer(range(10), bundles)
    scheduler.schedule()
    assert (order[0], sorted(order[1:8]), order[8:]) == (9, [*range(2, 9)], [0, 1])
    assert order[1:8] not in ([*range(2, 9)], [*range(8, 1, -1)])
