#!/usr/bin/env bash
# Installs what is missing, builds in build/, and runs the tests.
#
#   tests/run.sh [--integration] [CMAKE_ARGUMENT...]
#
# --integration adds the slow tier: the wheel, and training with PyTorch, nerfstudio and the other
# trainers. It needs micromamba, mamba or conda, and about 10 GB in build/.
#
#   RAYFEED_TEST_DATA          a folder of real captures; without it, the tests on them are skipped
#   RAYFEED_REQUIRE_CUDA       if set, the GPU tests fail where they would have been skipped
#   RAYFEED_REQUIRE_PYCOLMAP   likewise for the tests that compare lenses with pycolmap
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

integration=false
if [[ ${1-} == --integration ]]; then
    integration=true
    shift
fi

rayfeed_require_for_tests
rayfeed_build build -DRAYFEED_TESTS=ON -DRAYFEED_TOOLS=ON "$@"

packages=$PWD/build/test-packages
export PYTHONPATH=$packages${PYTHONPATH:+:$PYTHONPATH}
# from_pypi REQUIREMENT CHECK installs into the build folder, unless the Python in CHECK passes.
from_pypi() {
    "$python" -c "$2" 2>/dev/null && return
    { "$python" -c 'import pip' 2>/dev/null || rayfeed_require python3-pip; } &&
        "$python" -m pip install --quiet --disable-pip-version-check --retries 1 --no-deps \
            --only-binary :all: --upgrade --target "$packages" "$1" ||
        echo "$1 cannot be installed, so the tests that need it cannot run" >&2
}
# Not every supported system has these as packages, or a NumPy new enough for the DLPack tests.
from_pypi pycolmap==4.2.1 "import pycolmap; assert pycolmap.__version__ == '4.2.1'"
from_pypi numpy==1.24.4 "import numpy; assert numpy.lib.NumpyVersion(numpy.__version__) >= '1.24.0'"
from_pypi zstandard==0.23.0 "import zstandard"

status=0
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)" || status=1
export RAYFEED_BUILD=$PWD/build RAYFEED_BIN=$PWD/build/bin
"$python" -m pytest -q -ra tests/cli || status=1
PYTHONPATH=$PWD/python:$PYTHONPATH "$python" -m pytest -q -ra tests/python || status=1
if $integration; then
    tests/integration/run.sh || status=1
fi
exit $status
