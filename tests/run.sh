#!/usr/bin/env bash
# Installs what is missing, builds in build/, and runs all tests but those of tests/slow.sh.
#
#   tests/run.sh [--integration] [CMAKE_ARGUMENT...]
#
# --integration goes on with the parts of tests/slow.sh that need no build of their own: the scale
# tests, the wheel and the trainers.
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

status=0
rayfeed_ctest build || status=1
rayfeed_pytest build tests/cli || status=1
PYTHONPATH=$PWD/python:$PYTHONPATH rayfeed_pytest build tests/python || status=1
if $integration; then
    tests/slow.sh scale wheel trainers || status=1
else
    echo "Left to tests/slow.sh: scale, sanitizers, other GPU architectures, the wheel and trainers"
fi
exit $status
