# Sourced by .ci/run and ci/extended: installs the compilers that need no GPU, and makes a scratch folder.
ci/install-ocloc >/dev/null
ci/install-intel-driver >/dev/null
ci/install-rocm
ci/install-clang >/dev/null
ci/install-hipcc >/dev/null
ci/install-nvdisasm12
export ROCM_PATH=$PWD/.tools/rocm
export PATH=$PATH:$PWD/.tools/nvdisasm12/bin
export LANEWISE_EXTRAS=sycl,nvrtc,triton,cutlass
unset PYTHONDONTWRITEBYTECODE  # the tests start thousands of Pythons, and each would compile Lanewise anew

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# An earlier run's builds must not stand in for this one's.
export LANEWISE_CACHE=$scratch/cache
# The files, and the single tests, that need icpx, dpex, PoCL or CuPy for ROCm.
heavy_tests=(tests/integration/backends/{compilers/test_intel_icpx,runtimes/test_{amd_driver,pocl,python_kernels}}.py)
heavy_cases=(
  tests/integration/replay/test_replay_contents.py::test_a_python_kernels_folder_has_just_the_modules_that_were_imported
  "tests/integration/replay/test_replay_contents.py::test_the_compilers_of_gpus_say_what_they_read[icpx-sycl-cpu-one/near.h]"
)
# The files that take longest. test_identity.py needs dpex too.
slow_tests=(
  tests/integration/backends/compilers/test_{compile_errors,identity,library_headers}.py
  tests/integration/commands/test_{fuzz,fuzz_options,on_simulator,selftest}.py
  tests/integration/{build/test_headers,execute/test_large_launches,kernels/atoms/test_amd_atoms}.py
  tests/integration/{build/test_names,execute/test_arguments,backends/simulator/test_kernels}.py
)
