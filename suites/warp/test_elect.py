"""`elect.sync`: of the lanes in a mask exactly one is elected, all learn which, and it is the same one each time.

Not assumed: which lane that is.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import specialisation

WARPS = 32
LANE = np.arange(32, dtype=np.uint32)


def draw_teams(rng, lanes):
    """Each lane's team. Team 0 takes no part."""
    return {
        "full": np.ones((WARPS, 32), int),
        "single": np.eye(WARPS, 32, dtype=int),
        "some": rng.integers(0, 2, (WARPS, 32)),
        "teams": rng.integers(0, 5, (WARPS, 32)),
    }[lanes]


@cases(specialisation.elect, lanes=("full", "single", "some", "teams"), smoke=lambda case: case.lanes == "some")
def test_elect(device, rng, case):
    teams = draw_teams(rng, case.lanes)
    together = (teams[:, :, None] == teams[:, None, :]) & (teams > 0)[..., None]
    masks = (together << LANE).sum(-1, dtype=np.uint32)
    outputs = Out((WARPS, 32, 2), np.uint32), Out((WARPS, 32, 2), np.uint8)
    leaders, elected = device.launch(case.kernel, masks, *outputs, groups=WARPS // 4, threads=128)
    chosen = together & (elected[:, None, :, 0] == 1)
    assert_exact(chosen.sum(-1), (teams > 0).astype(int))
    assert_exact(elected[..., 1], elected[..., 0])
    assert_exact(leaders, np.stack([(chosen * LANE).sum(-1, dtype=np.uint32)] * 2, axis=-1))
