#!/usr/bin/env bash
# Builds for the CPU with sanitizers, and runs the tests of the library and the programs.
#
#   tests/sanitize.sh address|thread [CMAKE_ARGUMENT...]
#
# "address" includes the checks for leaks and undefined behaviour. "thread" is far slower, and leaves
# out the tests of the programs that are marked heavy.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

case ${1-} in
address) sanitizers=address,undefined marks='' ;;
thread) sanitizers=thread marks='not heavy' ;;
*)
    echo "usage: $0 address|thread [CMAKE_ARGUMENT...]" >&2
    exit 2
    ;;
esac
build=$PWD/build/$1

rayfeed_require_for_tests
flags="-g1 -O2 -fsanitize=$sanitizers -fno-sanitize-recover=all"
rayfeed_build "$build" -DRAYFEED_CUDA=OFF -DRAYFEED_TESTS=ON -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" "${@:2}"

# The default status is 1, which a test of bad input would take for the program's refusal.
export {A,UB,T}SAN_OPTIONS=exitcode=99:allocator_may_return_null=1
TSAN_OPTIONS+=":suppressions='$PWD/tests/thread-suppressions.txt'"
unset RAYFEED_TEST_DATA RAYFEED_REQUIRE_CUDA
export CUDA_VISIBLE_DEVICES= # or the programs of this build would warn of an unused GPU

status=0
rayfeed_ctest "$build" --exclude-regex 'cuda$|package' || status=1
rayfeed_pytest "$build" --scale -m "$marks" tests/cli || status=1
exit $status
