#!/usr/bin/env bash
# Installs what is missing, builds in build/, then renders a small scene, packs it, streams it and
# trains a NeRF on it. Everything that it makes is in build/demo/.
#
#   tools/demo.sh [CMAKE_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh
rayfeed_build build -DRAYFEED_TOOLS=ON "$@"

# Shows a command as a user would type it, and runs it.
step() {
    printf '\n$ build/bin/%s\n' "$*"
    "build/bin/$1" "${@:2}"
}

step rayfeed-demo-scene build/demo/scene
step packimages build/demo/scene -o build/demo/scene.rays
step rayfeed info build/demo/scene.rays
step rayfeed sample build/demo/scene.rays -n 100000 -o build/demo/rays.npy
step rayfeed-bench build/demo/scene.rays --budget 2M,8M --batch 4096
step rayfeed-train build/demo/scene.rays --steps 600 --test-views 4 --renders build/demo/renders

printf '\nThe model never saw the views in build/demo/renders/\n'
