# Sourced by .ci/run and ci/extended: installs the compilers that need no GPU, and makes a scratch folder.
ci/install-ocloc >/dev/null
ci/install-rocm
ci/install-clang >/dev/null
ci/install-hipcc >/dev/null
ci/install-nvdisasm12
export ROCM_PATH=$PWD/.tools/rocm
export PATH=$PATH:$PWD/.tools/nvdisasm12/bin
export LANEWISE_EXTRAS=sycl,nvrtc
unset PYTHONDONTWRITEBYTECODE  # the tests start thousands of Pythons, and each would compile Lanewise anew

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# An earlier run's builds must not stand in for this one's.
export LANEWISE_CACHE=$scratch/cache
heavy_tests=(tests/integration/backends/{compilers/test_intel_icpx,runtimes/test_{amd_driver,pocl,python_kernels}}.py)
