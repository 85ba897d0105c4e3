"""Sub-group operations in numba-cuda. Arrays are indexed by (group, sub-group, lane), and masks are signed."""

from numba import cuda, int32

EVERY_LANE = -1
device = cuda.jit(device=True)


def shuffle(op, lanes, sparse, constant=None):
    builtin = {"idx": cuda.shfl_sync, "up": cuda.shfl_up_sync, "down": cuda.shfl_down_sync, "xor": cuda.shfl_xor_sync}[
        op
    ]

    @device
    def by_operand(mask, value, operand):
        return builtin(mask, value, operand)

    @device
    def by_constant(mask, value, operand):
        return builtin(mask, value, constant)

    in_team = _teams(by_operand if constant is None else by_constant, lanes, sparse)

    @cuda.jit
    def kernel(masks, x, operands, y):
        at = _place()
        y[at] = in_team(masks[at[:2]], x[at], operands[at], x[at])

    return kernel


def vote(op, lanes, sparse):
    builtin = {"ballot": cuda.ballot_sync, "any": cuda.any_sync, "all": cuda.all_sync}[op]

    @device
    def call(mask, predicate, _):
        return int32(builtin(mask, predicate))

    return _one_word_each(_teams(call, lanes, sparse))


def match(op, lanes, sparse):
    @device
    def match_any(mask, key, _):
        return cuda.match_any_sync(mask, key)

    @device
    def match_all(mask, key, _):
        return cuda.match_all_sync(mask, key)[0]

    @device
    def all_agree(mask, key, _):
        return int32(cuda.match_all_sync(mask, key)[1])

    return _one_word_each(_teams({"any": match_any, "all": match_all, "predicate": all_agree}[op], lanes, sparse))


def _one_word_each(in_team):
    @cuda.jit
    def kernel(masks, x, y):
        at = _place()
        y[at] = in_team(masks[at[:2]], x[at], 0, int32(0))

    return kernel


@device
def _place():
    return int32(cuda.blockIdx.x), int32(cuda.threadIdx.x // 32), int32(cuda.laneid)


@device
def _has_this_lane(mask):
    return (int32(mask) >> cuda.laneid) & 1 != 0


def _teams(call, lanes, sparse):
    """`call` under each lane's mask. A lane that is in no team gets `absent`."""
    team_size = int(lanes.removeprefix("match")) if lanes.startswith("match") else 0

    def full(chosen, value, operand, absent):
        return call(int32(EVERY_LANE), value, operand)

    def constant(chosen, value, operand, absent):
        return call(int32(sparse), value, operand) if _has_this_lane(sparse) else absent

    def runtime(chosen, value, operand, absent):
        return call(int32(chosen), value, operand) if _has_this_lane(chosen) else absent

    def divergent(chosen, value, operand, absent):
        taken = cuda.ballot_sync(EVERY_LANE, _has_this_lane(chosen))
        if _has_this_lane(chosen):
            return call(taken, value, operand)
        return call(int32(~taken), value, operand)

    def matched(chosen, value, operand, absent):
        return call(cuda.match_any_sync(int32(EVERY_LANE), int32(cuda.threadIdx.x // team_size)), value, operand)

    ways = {"full": full, "sparse": constant, "runtime": runtime, "divergent": divergent}
    return device(matched if team_size else ways[lanes])
