#!/usr/bin/env bash
# Installs what is missing, builds in build/, and runs every test.
#
#   tests/run.sh [CMAKE_ARGUMENT...]
#
#   RAYFEED_TEST_DATA      a folder of real captures; without it, the tests on them are skipped
#   RAYFEED_REQUIRE_CUDA   if set, the GPU tests fail where they would have been skipped
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

rayfeed_require libcmocka-dev
if ! python=$(rayfeed_python_with 'pytest, numpy, PIL'); then
    rayfeed_require python3-pytest python3-numpy python3-pil
    python=/usr/bin/python3
fi
rayfeed_build build -DRAYFEED_TESTS=ON -DRAYFEED_TOOLS=ON "$@"

status=0
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)" || status=1
RAYFEED_BIN=$PWD/build/bin "$python" -m pytest -q -ra tests/cli || status=1
exit $status
