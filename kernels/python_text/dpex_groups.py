"""What the threads of a group do together in numba-dpex, through local memory."""

import operator

import numba_dpex as dpex
import numpy as np
from numba_dpex.kernel_api import LocalAccessor, PrivateArray, group_barrier

COMBINE = {
    "add": operator.add,
    "mul": operator.mul,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def barriers(words, dynamic):
    """An accessor is always sized at the launch, so `dynamic` changes nothing."""
    half, memory = words // 2, LocalAccessor(words, np.uint32)

    @dpex.kernel
    def kernel(item, x, y, rounds, shared=memory):
        group, thread, threads = item.get_group().get_group_id(0), item.get_local_id(0), item.get_local_range(0)
        for i in range(thread, words, threads):
            shared[i] = x[group, i]
        group_barrier(item.get_group())
        for turn in range(rounds):
            written, read = turn % 2 * half, (1 - turn % 2) * half
            for i in range(thread, half, threads):
                shared[written + i] = shared[written + i] * 3 + shared[read + half - 1 - i]
            group_barrier(item.get_group())
        for i in range(thread, words, threads):
            y[group, i] = shared[words - 1 - i]

    return kernel


def reverse_axes(type, extents):
    memory = LocalAccessor(extents, np.dtype(type).type)
    width, height, depth = extents

    @dpex.kernel
    def kernel(item, x, y, shared=memory):
        group = item.get_group().get_group_id(0)
        i, j, k = item.get_local_id(0), item.get_local_id(1), item.get_local_id(2)
        shared[i, j, k] = x[group, i, j, k]
        group_barrier(item.get_group())
        y[group, i, j, k] = shared[width - 1 - i, height - 1 - j, depth - 1 - k]

    return kernel


def tree(op, type, threads):
    combine, memory = COMBINE[op], LocalAccessor(threads, np.dtype(type).type)
    widest = 1 << (threads - 1).bit_length() - 1

    @dpex.kernel
    def kernel(item, x, y, partial=memory):
        group, thread = item.get_group().get_group_id(0), item.get_local_id(0)
        partial[thread] = x[group, thread]
        step = widest
        while step > 0:
            group_barrier(item.get_group())
            if thread < step and thread + step < threads:
                partial[thread] = combine(partial[thread], partial[thread + step])
            step //= 2
        group_barrier(item.get_group())
        y[group, thread] = partial[0]

    return kernel


def scan(op, type, threads):
    combine, memory = COMBINE[op], LocalAccessor((2, threads), np.dtype(type).type)

    @dpex.kernel
    def kernel(item, x, y, partial=memory):
        group, thread = item.get_group().get_group_id(0), item.get_local_id(0)
        partial[0, thread] = x[group, thread]
        step, now = 1, 0
        while step < threads:
            group_barrier(item.get_group())
            if thread >= step:
                partial[1 - now, thread] = combine(partial[now, thread - step], partial[now, thread])
            else:
                partial[1 - now, thread] = partial[now, thread]
            step, now = 2 * step, 1 - now
        y[group, thread] = partial[now, thread]

    return kernel


def gemm(operand, accumulator, side, each, depth):
    """A group of `side` x `side` threads works on a tile, of which every thread has `each` x `each` elements."""
    wide, tile = np.dtype(accumulator).type, side * each
    # Not of `operand`: accessors of bytes do not compile, and test_shared_memory is there to say so.
    tile_a, tile_b = LocalAccessor((tile, depth), wide), LocalAccessor((depth, tile), wide)

    @dpex.kernel
    def kernel(item, a, b, c, d, alpha, beta, of_a=tile_a, of_b=tile_b):
        sums = PrivateArray((each, each), wide)
        (m, k), n, group = a.shape, b.shape[1], item.get_group()
        top, left = group.get_group_id(0) * tile, group.get_group_id(1) * tile
        row, column = item.get_local_id(0), item.get_local_id(1)
        for i in range(each):
            for j in range(each):
                sums[i, j] = 0
        for start in range(0, k, depth):
            for at in range(row * side + column, tile * depth, side * side):
                line, step = at // depth, at % depth
                of_a[line, step] = a[top + line, start + step] if top + line < m and start + step < k else wide(0)
                of_b[step, line] = b[start + step, left + line] if left + line < n and start + step < k else wide(0)
            group_barrier(group)
            for step in range(depth):
                for i in range(each):
                    for j in range(each):
                        sums[i, j] += of_a[row + i * side, step] * of_b[step, column + j * side]
            group_barrier(group)
        for i in range(each):
            for j in range(each):
                y, x = top + row + i * side, left + column + j * side
                if y < m and x < n:
                    d[y, x] = alpha * sums[i, j] + beta * c[y, x]

    return kernel
