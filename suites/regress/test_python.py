"""The bugs of this suite's other files in numba-cuda and numba-dpex. Those files link the reports.

Neither has packed arithmetic, matrix instructions, or sub-groups of 64, and a kernel cannot require its group's size.
"""

from lanewise.kernels.ports import InPython, ported
from lanewise.suites.regress import test_fma_butterfly as butterflies
from lanewise.suites.regress import test_guarded_store as stores
from lanewise.suites.regress import test_min_max as extremes

test_min_max = ported(extremes.test_min_max, InPython)
test_nested = ported(extremes.test_nested, InPython)
test_fma_butterfly = ported(butterflies.test_fma_butterfly, InPython)
test_guarded_store = ported(stores.test_guarded_store, InPython)
