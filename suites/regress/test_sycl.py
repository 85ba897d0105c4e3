"""The bugs of this suite's other files in SYCL C++, as icpx compiles them. Those files link the reports.

SYCL has no lane masks, and `joint_matrix` no fp8.
"""

from lanewise.kernels.ports import in_sycl, ported
from lanewise.suites.regress import test_fma_butterfly as butterflies
from lanewise.suites.regress import test_guarded_store as stores
from lanewise.suites.regress import test_min_max as extremes
from lanewise.suites.regress import test_packed as packed

test_min_max = ported(extremes.test_min_max, in_sycl)
test_nested = ported(extremes.test_nested, in_sycl)
test_narrowed = ported(packed.test_narrowed, in_sycl)
test_fma_butterfly = ported(butterflies.test_fma_butterfly, in_sycl)
test_guarded_store = ported(stores.test_guarded_store, in_sycl)
