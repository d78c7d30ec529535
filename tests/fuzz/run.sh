#!/usr/bin/env bash
# Builds the fuzz targets in build/fuzz with libFuzzer and sanitizers, and runs one after another.
#
#   tests/fuzz/run.sh [SECONDS [TARGET...]]      300 seconds for each of them by default
#
# The corpus stays in build/fuzz/corpus for the next run. An input that fails is kept beside its
# log in build/fuzz/results; to repeat it, run build/fuzz/fuzzers/fuzz-TARGET FILE.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/setup.sh

seconds=${1:-300}
targets=("${@:2}")
((${#targets[@]})) ||
    targets=(store tile jpeg transforms colmap-binary colmap-text nsvf idr llff meganerf eyeful
        sdfstudio neus2 mvsnet polycam nerfies torch ply image)
build=build/fuzz

rayfeed_require clang-14
[[ -f $(clang-14 --print-runtime-dir)/libclang_rt.fuzzer-$(uname -m).a ]] ||
    rayfeed_require libclang-rt-14-dev
rayfeed_require_for_tests
flags="-O1 -g -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow"
flags+=" -fno-sanitize-recover=all"
rayfeed_configure $build -DCMAKE_BUILD_TYPE=None -DRAYFEED_CUDA=OFF -DRAYFEED_TESTS=ON \
    -DRAYFEED_FUZZ=ON -DCMAKE_C_COMPILER=clang-14 -DCMAKE_C_FLAGS="$flags" \
    -DCMAKE_CXX_COMPILER=clang++-14 -DCMAKE_CXX_FLAGS="$flags"
cmake --build $build --parallel "$(nproc)" --target fuzz-programs >&2
PYTHONPATH=tests/cli:$PYTHONPATH "$python" tests/fuzz/seeds.py $build $build/corpus

# Every execution writes files, which is much faster in memory.
export TMPDIR=${TMPDIR:-/dev/shm}
mkdir -p $build/results
status=0
for target in "${targets[@]}"; do
    log=$build/results/$target.log
    started=$SECONDS
    outcome="nothing found"
    if ! "$build/fuzzers/fuzz-$target" "$build/corpus/$target" -max_total_time="$seconds" \
        -max_len=32768 -timeout=20 -malloc_limit_mb=256 -close_fd_mask=2 -print_final_stats=1 \
        -entropic_scale_per_exec_time=1 -dict=tests/fuzz/extremes.dict \
        -artifact_prefix="$build/results/$target-" &>"$log"; then
        outcome="FAILED, see $log"
        status=1
    fi
    executions=$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")
    printf '%-14s %10s executions in %d s: %s\n' "$target" "$executions" $((SECONDS - started)) \
        "$outcome"
done
exit $status
