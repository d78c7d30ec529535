#!/usr/bin/env python3
"""Trains on a store in the stream's order at each budget, and in uniform order, with several
seeds, and prints how their PSNR and the time of a step compare.

The store, and the options that it does not know, go to rayfeed-train:

    bench/compare_orders.py fox.rays --seeds 5 --budget 8M,64M,auto --steps 3000
"""

import math
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from common import (
    MIB,
    BenchmarkError,
    Report,
    make_parser,
    positive,
    print_table,
    report_of,
    words,
    write_json,
)

UNIFORM = None  # in place of a budget


def title(budget: str | None) -> str:
    return "uniform" if budget is UNIFORM else f"stream, {budget}"


def train(command: list[str], budget: str | None, seed: int) -> Report:
    order = ["--order", "uniform" if budget is UNIFORM else "stream"]
    if budget not in (UNIFORM, "auto"):
        order.append(f"--budget={budget}")
    run = report_of(*command, *order, "--seed", seed)
    if run["psnr"] is None:
        raise BenchmarkError("the store has no views to score; pack it with --test-every 8")
    outcome = f"{run['psnr']:.3f} dB in {run['seconds']:.1f} s"
    sys.stderr.write(f"{title(budget)}, seed {seed}: {outcome}\n")
    return run


def summarise(runs: list[Report]) -> Report:
    psnr = [run["psnr"] for run in runs]
    return {
        "psnr": statistics.mean(psnr),
        "deviation": statistics.stdev(psnr),
        "epoch_share": statistics.mean(run["rays"] / run["training_pixels"] for run in runs),
        "step_seconds": statistics.median(run["seconds"] / run["steps"] for run in runs),
        "device_bytes": max(run["pixel_device_bytes"] for run in runs),
        "runs": runs,
    }


def difference(runs: list[Report], uniform: list[Report]) -> Report:
    """A seed gives both orders the same initial model, so the runs pair up."""
    gains = [ours["psnr"] - theirs["psnr"] for ours, theirs in zip(runs, uniform, strict=True)]
    error = statistics.stdev(gains) / math.sqrt(len(gains))
    slowdown = statistics.median(
        ours["seconds"] / theirs["seconds"] for ours, theirs in zip(runs, uniform, strict=True)
    )
    return {"gain": statistics.mean(gains), "standard_error": error, "step_ratio": slowdown}


def table_row(summary: Report, timed: bool) -> list[str]:
    cells = [
        title(summary.get("budget")),
        f"{summary['device_bytes'] / MIB:,.0f} MiB",
        f"{summary['psnr']:.2f} ({summary['deviation']:.2f})",
        f"{summary['gain']:+.3f} ({summary['standard_error']:.3f})" if "gain" in summary else "",
        f"{100 * summary['epoch_share']:.3g}%",
    ]
    times = [
        f"{1e3 * summary['step_seconds']:.3f} ms",
        f"{summary['step_ratio']:.3f}" if "step_ratio" in summary else "",
        f"{max(run['wait_share'] for run in summary['runs']):.2%}",
    ]
    return cells + times if timed else cells


def print_report(report: Report) -> None:
    timed = report["jobs"] == 1  # runs that share the machine lengthen each other's steps
    header = ["Order", "Memory for pixels", "PSNR in dB (standard deviation)"]
    header += ["Gain over uniform (standard error)", "Share of an epoch trained"]
    if timed:
        header += ["A step takes", "Times uniform's", "Time spent waiting for rays"]
    print_table(
        header, (table_row(each, timed) for each in (report["uniform"], *report["streams"]))
    )
    share = report["uniform"]["runs"][0]["test_pixel_share"]
    if share < 1:
        print(f"\nScored on {100 * share:.3g}% of the test pixels.")


def main() -> None:
    parser = make_parser(__doc__)
    parser.usage = "%(prog)s STORE [options] [TRAINER_OPTION...]"
    parser.add_argument("--budget", type=words, default="auto", help="such as 8M,64M,auto")
    parser.add_argument("--seeds", type=int, default=5, help="runs of each order (default 5)")
    parser.add_argument("--jobs", type=positive, default=1, help="runs at once (default 1)")
    parser.add_argument("--trainer", default="rayfeed-train", help="the path of that program")
    arguments, trainer_options = parser.parse_known_args()
    if arguments.seeds < 2:
        parser.error("--seeds must be at least 2, to give a spread")
    if {"--order", "--seed"} & {option.partition("=")[0] for option in trainer_options}:
        parser.error("--order and --seed are set for each run; --seeds N says how many")

    command = [arguments.trainer, *trainer_options]
    budgets = [*arguments.budget, UNIFORM]
    # Seed by seed, so that a bad budget shows at once.
    jobs = [(budget, seed) for seed in range(arguments.seeds) for budget in budgets]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = list(pool.map(lambda job: train(command, *job), jobs))
    *streams, uniform = (runs[first :: len(budgets)] for first in range(len(budgets)))
    report = {
        "trainer_options": trainer_options,
        "jobs": arguments.jobs,
        "uniform": summarise(uniform),
        "streams": [
            {"budget": budget, **difference(its_runs, uniform), **summarise(its_runs)}
            for budget, its_runs in zip(arguments.budget, streams, strict=True)
        ],
    }
    print_report(report)
    write_json(arguments.output, report)


if __name__ == "__main__":
    main()
