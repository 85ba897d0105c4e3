"""What the threads of a group do together in numba-cuda, through shared memory."""

import operator

import numpy as np
from numba import cuda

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
    half, declared = words // 2, 0 if dynamic else words

    @cuda.jit
    def kernel(x, y, rounds):
        shared = cuda.shared.array(declared, np.uint32)
        group, thread, threads = cuda.blockIdx.x, cuda.threadIdx.x, cuda.blockDim.x
        for i in range(thread, words, threads):
            shared[i] = x[group, i]
        cuda.syncthreads()
        for turn in range(rounds):
            written, read = turn % 2 * half, (1 - turn % 2) * half
            for i in range(thread, half, threads):
                shared[written + i] = shared[written + i] * 3 + shared[read + half - 1 - i]
            cuda.syncthreads()
        for i in range(thread, words, threads):
            y[group, i] = shared[words - 1 - i]

    return kernel


def reverse_axes(type, extents):
    element = np.dtype(type).type
    width, height, depth = extents

    @cuda.jit
    def kernel(x, y):
        shared = cuda.shared.array(extents, element)
        group, i, j, k = cuda.blockIdx.x, cuda.threadIdx.x, cuda.threadIdx.y, cuda.threadIdx.z
        shared[i, j, k] = x[group, i, j, k]
        cuda.syncthreads()
        y[group, i, j, k] = shared[width - 1 - i, height - 1 - j, depth - 1 - k]

    return kernel


def tree(op, type, threads):
    combine, element = COMBINE[op], np.dtype(type).type
    widest = 1 << (threads - 1).bit_length() - 1

    @cuda.jit
    def kernel(x, y):
        partial = cuda.shared.array(threads, element)
        group, thread = cuda.blockIdx.x, cuda.threadIdx.x
        partial[thread] = x[group, thread]
        step = widest
        while step > 0:
            cuda.syncthreads()
            if thread < step and thread + step < threads:
                partial[thread] = combine(partial[thread], partial[thread + step])
            step //= 2
        cuda.syncthreads()
        y[group, thread] = partial[0]

    return kernel


def scan(op, type, threads):
    combine, element = COMBINE[op], np.dtype(type).type

    @cuda.jit
    def kernel(x, y):
        partial = cuda.shared.array((2, threads), element)
        group, thread = cuda.blockIdx.x, cuda.threadIdx.x
        partial[0, thread] = x[group, thread]
        step, now = 1, 0
        while step < threads:
            cuda.syncthreads()
            if thread >= step:
                partial[1 - now, thread] = combine(partial[now, thread - step], partial[now, thread])
            else:
                partial[1 - now, thread] = partial[now, thread]
            step, now = 2 * step, 1 - now
        y[group, thread] = partial[now, thread]

    return kernel


def gemm(operand, accumulator, side, each, depth):
    """A group of `side` x `side` threads works on a tile, of which every thread has `each` x `each` elements."""
    narrow, wide, tile = np.dtype(operand).type, np.dtype(accumulator).type, side * each

    @cuda.jit
    def kernel(a, b, c, d, alpha, beta):
        of_a, of_b = cuda.shared.array((tile, depth), narrow), cuda.shared.array((depth, tile), narrow)
        sums = cuda.local.array((each, each), wide)
        (m, k), n = a.shape, b.shape[1]
        top, left, row, column = cuda.blockIdx.x * tile, cuda.blockIdx.y * tile, cuda.threadIdx.x, cuda.threadIdx.y
        for i in range(each):
            for j in range(each):
                sums[i, j] = 0
        for start in range(0, k, depth):
            for at in range(row * side + column, tile * depth, side * side):
                line, step = at // depth, at % depth
                of_a[line, step] = a[top + line, start + step] if top + line < m and start + step < k else narrow(0)
                of_b[step, line] = b[start + step, left + line] if left + line < n and start + step < k else narrow(0)
            cuda.syncthreads()
            for step in range(depth):
                for i in range(each):
                    for j in range(each):
                        sums[i, j] += wide(of_a[row + i * side, step]) * wide(of_b[step, column + j * side])
            cuda.syncthreads()
        for i in range(each):
            for j in range(each):
                y, x = top + row + i * side, left + column + j * side
                if y < m and x < n:
                    d[y, x] = alpha * sums[i, j] + beta * c[y, x]

    return kernel
