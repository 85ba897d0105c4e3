"""Each of these is copied into replay folders as launcher.py, so only the simulator's may import Lanewise.

`load(module, about, options)` returns a function that launches the kernel on a block of memory, in place. That returns
words for a fault that is certainly the kernel's, and else None. An exception is never held against the kernel.
It also takes the arguments, each an `Argument` of replay.py.
"""
