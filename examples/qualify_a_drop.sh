#!/usr/bin/env bash
# Ship or block a compiler: exits 0 if NEW is no worse than OLD, and 1 if it is. See docs/gating.md.
#
#   qualify_a_drop.sh nvrtc==12.5.82 nvrtc==12.6.85 regress --device cuda
#   qualify_a_drop.sh intel-opencl-rt==2026.2.1 intel-opencl-rt==2025.0.4 warp --tier smoke --device sycl:cpu  # no GPU
set -euo pipefail
usage="usage: qualify_a_drop.sh OLD NEW [options of lanewise run]"
old=${1:?$usage} new=${2:?$usage}
shift 2
[ ! -e drop ] || { echo "drop/ holds an earlier verdict; move it away first" >&2; exit 2; }

# Failed cases (exit 1) are for the diff to judge. Any other failure of a run leaves nothing to judge.
lanewise run "$@" --toolchain "$old" --out drop/old || [ $? = 1 ] || exit 2
lanewise run "$@" --toolchain "$new" --out drop/new || [ $? = 1 ] || exit 2
lanewise diff drop/old drop/new --out drop
