#!/usr/bin/env bash
# Runs under compute-sanitizer the library's GPU tests, a stream and the trainer on STORE in 64 MiB,
# and rays and views of a JPEG store that it renders. It needs a GPU, and what tests/run.sh has built
# in build/ or RAYFEED_BUILD.
#
#   tests/sanitize_cuda.sh memcheck|initcheck|racecheck|synccheck STORE
#
# The store needs test views. Each check has five minutes, and leaves a log in the build folder's
# sanitizer/.
set -euo pipefail

if [[ $# != 2 || ! $1 =~ ^(mem|init|race|sync)check$ ]]; then
    echo "usage: $0 memcheck|initcheck|racecheck|synccheck STORE" >&2
    exit 2
fi
tool=$1 store=$2
build=${RAYFEED_BUILD:-$(dirname "$0")/../build}
logs=$build/sanitizer/$tool
rm -rf "$logs"
mkdir -p "$logs"
export RAYFEED_REQUIRE_CUDA=1

sanitizer=(timeout --verbose --kill-after 5 300 compute-sanitizer --tool "$tool" --error-exitcode 99)
[[ $tool != memcheck ]] || sanitizer+=(--leak-check full)

status=0
# check NAME [SANITIZER_OPTION...] COMMAND...
check() {
    local started=$SECONDS outcome=clean
    if ! "${sanitizer[@]}" "${@:2}" &>"$logs/$1.log"; then
        outcome="FAILED, see $logs/$1.log"
        status=1
    fi
    printf '%-16s %4d s: %s\n' "$1" $((SECONDS - started)) "$outcome"
}

check sample "$build/bin/rayfeed" sample "$store" --device cuda --budget 64M --rays 20000000 \
    --output "$logs/rays.npy"
for order in stream uniform; do
    check "train-$order" "$build/bin/rayfeed-train" "$store" --device cuda --budget 64M \
        --order $order --steps 20 --samples 8192 --grid 32 --test-views 1 --test-size 32
done

# Its 2,400 tiles make two windows, and the rays cross from one to the next in the finest level.
survey=$logs/survey.rays
"$build/bin/rayfeed-bench" survey -o "$survey" --views 60 --test-views 0 --jpeg 90 >/dev/null
check jpeg-rays "$build/bin/rayfeed" sample "$survey" --device cuda --budget 32M \
    --skip 75000000 --rays 6000000 --output "$logs/rays.npy"
check jpeg-views "$build/bin/rayfeed-bench" views "$survey" --device cuda --budget 64M
rm -f "$survey" "$logs/rays.npy"

suites=$(ctest --test-dir "$build" --show-only | sed -n 's/^ *Test *#[0-9]*: \(.*\)-cuda$/\1/p')
for suite in ${suites:?the build has no GPU tests}; do
    case $suite in
    # These count the card's free memory, of which the sanitizer takes some.
    budget | footprint) echo "$suite: skipped" ;;
    # These make calls fail on purpose: for too much memory, for a GPU that is not there, and on the
    # default stream during a capture.
    batches | cuda_streams | graph_capture)
        check "$suite" --report-api-errors no "$build/tests/test-$suite" cuda
        ;;
    *) check "$suite" "$build/tests/test-$suite" cuda ;;
    esac
done
exit $status
