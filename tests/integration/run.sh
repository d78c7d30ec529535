#!/usr/bin/env bash
# Installs a wheel beside the real trainers, and runs pytest there. tests/slow.sh starts it.
#
#   tests/integration/run.sh WHEEL PYTEST_ARGUMENT...
set -euo pipefail
wheel=$(realpath "$1")
cd "$(dirname "$0")/../.."
source tools/setup.sh

# What nerfstudio's own dependencies need of the system, and git for installing from a URL.
rayfeed_require python3-dev libgl1 libglib2.0-0 ffmpeg git

venv=$rayfeed_environments/trainers
rayfeed_venv "$venv" uv==0.9.5
install() {
    "$venv/bin/uv" pip install --quiet --config-file tests/integration/uv.toml --python "$venv" "$@"
}
install --requirements tests/integration/requirements.txt
install --no-deps --reinstall "$wheel"

unset PYTHONPATH
python=$venv/bin/python
# The tests already fill every core, so PyTorch's threads would only wait for each other.
export PATH=$venv/bin:$PATH RAYFEED_WHEEL=$wheel OMP_NUM_THREADS=1
log=$(mktemp)
trap 'rm -f "$log"' EXIT

rayfeed_pytest build "${@:2}" | tee "$log"
if grep ^SKIPPED "$log" | grep -vE 'GPU|CUDA|RAYFEED_TEST_DATA'; then
    echo "FAILED: this tier may skip a test only for want of a GPU or of real captures" >&2
    exit 1
fi
