#!/usr/bin/env python3
"""Trains on a store in both orders with several seeds, and prints how their PSNR compares.

The store, and the options that it does not know, go to rayfeed-train:

    bench/compare_orders.py fox.rays --seeds 5 --budget 64M --steps 3000
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

ORDERS = ("stream", "uniform")
Run = dict[str, Any]


def train(command: list[str], order: str, seed: int) -> Run:
    full_command = [*command, "--order", order, "--seed", str(seed), "--json"]
    try:
        result = subprocess.run(full_command, capture_output=True, text=True, check=False)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}; build it, or name it with --trainer")
    if result.returncode:
        sys.exit(result.stderr.strip() or f"{command[0]} ended with status {result.returncode}")
    run: Run = json.loads(result.stdout)
    if run["psnr"] is None:
        sys.exit("the store has no views to score; pack it with --test-every 8")
    print(f"{order} seed {seed}: {run['psnr']:.3f} dB in {run['seconds']:.1f} s", file=sys.stderr)
    return run


def print_table(runs: dict[str, list[Run]]) -> None:
    print("| Order | PSNR, dB | Deviation | Range | Rays | Seconds | Longest wait | Host, MiB |")
    print("|---|---|---|---|---|---|---|---|")
    for order, its_runs in runs.items():
        psnr = [run["psnr"] for run in its_runs]
        print(
            f"| {order} | {statistics.mean(psnr):.2f} | {statistics.stdev(psnr):.2f} "
            f"| {min(psnr):.2f} to {max(psnr):.2f} "
            f"| {statistics.mean(run['rays'] for run in its_runs):,.0f} "
            f"| {statistics.mean(run['seconds'] for run in its_runs):.1f} "
            f"| {max(run['wait_share'] for run in its_runs):.2%} "
            f"| {max(run['own_host_bytes'] for run in its_runs) / 2**20:.0f} |"
        )
    # A seed gives both orders the same initial model, so the runs pair up.
    gains = [ours["psnr"] - theirs["psnr"] for ours, theirs in zip(*runs.values(), strict=True)]
    error = statistics.stdev(gains) / math.sqrt(len(gains))
    print(f"\nstream - uniform: {statistics.mean(gains):+.3f} dB, standard error {error:.3f}")
    share = runs["stream"][0]["test_pixel_share"]
    if share < 1:
        print(f"Scored on {100 * share:.3g}% of the test pixels; --test-size sets that")


def main() -> None:
    parser = argparse.ArgumentParser(
        usage="%(prog)s STORE [--seeds N] [--trainer PATH] [TRAINER_OPTION...]",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
        allow_abbrev=False,
    )
    built_trainer = Path(__file__).resolve().parents[1] / "build/bin/rayfeed-train"
    parser.add_argument("--seeds", type=int, default=5, help="runs of each order (default 5)")
    parser.add_argument("--trainer", default=str(built_trainer), help="the path of rayfeed-train")
    arguments, trainer_options = parser.parse_known_args()
    if arguments.seeds < 2:
        parser.error("--seeds must be at least 2, to give a spread")
    if {"--order", "--seed"} & {option.partition("=")[0] for option in trainer_options}:
        parser.error("--order and --seed are set for each run; --seeds N says how many")

    command = [arguments.trainer, *trainer_options]
    seeds = range(arguments.seeds)
    print_table({order: [train(command, order, seed) for seed in seeds] for order in ORDERS})


if __name__ == "__main__":
    main()
