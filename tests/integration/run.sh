#!/usr/bin/env bash
# The second tier of tests/run.sh, which starts it once build/ is built. It installs the wheel
# beside the real trainers and tests the installed package.
#
#   tests/integration/run.sh [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/setup.sh

work=$PWD/build/integration
venv=$work/venv

# What nerfstudio's own dependencies need of the system, and git for installing from a URL.
rayfeed_require python3-dev libgl1 libglib2.0-0 ffmpeg git

rm -rf "$work/wheel"
tools/wheel.sh "$work/wheel"
wheel=$(echo "$work"/wheel/*.whl)

rayfeed_venv "$venv" uv==0.9.5
install() {
    "$venv/bin/uv" pip install --quiet --config-file tests/integration/uv.toml --python "$venv" "$@"
}
install --requirements tests/integration/requirements.txt
install --no-deps --reinstall "$wheel"

unset PYTHONPATH
export PATH=$venv/bin:$PATH RAYFEED_WHEEL=$wheel RAYFEED_BUILD=$PWD/build RAYFEED_BIN=$PWD/build/bin
status=0
for suite in tests/python tests/integration; do
    pytest -q -ra "$suite" "$@" | tee "$work/pytest.log" || status=1
    if grep ^SKIPPED "$work/pytest.log" | grep -vE 'GPU|CUDA|RAYFEED_TEST_DATA'; then
        echo "FAILED: this tier may skip a test only for want of a GPU or of real captures" >&2
        status=1
    fi
done
exit $status
