#!/usr/bin/env bash
# Make this folder a runner that fails if it ever loses its device.
#
#   set_up_a_runner.sh cuda
#   set_up_a_runner.sh host:32 warp     # no GPU, and one suite
set -euo pipefail
device=${1:?usage: set_up_a_runner.sh DEVICE [SUITE...]}
shift

# Once. This exits 6, and says what to install, if the device is not ready. Commit the lanewise.toml that it drafts.
[ -e lanewise.toml ] || lanewise init --device "$device"

# In each job. The run takes its device from lanewise.toml, and its exit code is the job's.
# The folder is new, so that a run that cannot start is never reported with an earlier one's results.
out=lanewise-results/$(date +%Y%m%d-%H%M%S-$$)
verdict=0
lanewise run "$@" --tier smoke --out "$out" || verdict=$?
[ ! -e "$out/results.jsonl" ] || lanewise report "$out"
exit $verdict
