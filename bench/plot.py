#!/usr/bin/env python3
"""Draws a plot from the JSON of the benchmarks. The name of the output decides its format.

bench/plot.py --sweep sweep.json --peers peers.json --orders orders.json -o docs/budget.svg
bench/plot.py --scaling scaling.json -o docs/scaling.svg
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import matplotlib
from common import MIB, BenchmarkError, Report, make_parser
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Panel = Callable[[Axes], None]

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#666666"
STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.prop_cycle": matplotlib.cycler(color=[BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00"]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",  # text stays text, and the file small
    "svg.hashsalt": "rayfeed",  # the same figures give the same file
}


def label_x(axes: Axes, title: str, ticks: dict[int, str]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(min(ticks) / 1.6, max(ticks) * 1.6)
    axes.minorticks_off()
    axes.set_xlabel(title)


def label_budgets(axes: Axes, rows: Sequence[Report], key: str) -> None:
    def label(row: Report) -> str:
        size = row[key] / MIB
        text = f"{size / 1024:.3g} GiB" if size >= 1000 else f"{size:.3g} MiB"
        return text + ("\nautomatic" if row["budget"] == "auto" else "")

    label_x(axes, "Device memory for pixels", {row[key]: label(row) for row in rows})


def finish(axes: Axes, title: str, unit: str) -> None:
    axes.set_title(title)
    axes.set_ylabel(unit)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.27), ncols=2, columnspacing=1.2)


def from_zero(axes: Axes) -> None:
    axes.set_ylim(0, 1.1 * axes.dataLim.ymax)


def draw_throughput(sweep: Report, peers: Report | None, axes: Axes) -> None:
    rows = sorted(
        (row for row in sweep["rows"] if row["rays_per_second"]),
        key=lambda row: row["budget_bytes"],
    )
    in_vram = peers["loaders"]["vram"]["rows"] if peers else []
    for rays in sorted({row["batch_rays"] for row in rows}):
        points = [
            (r["budget_bytes"], r["rays_per_second"] / 1e6) for r in rows if r["batch_rays"] == rays
        ]
        (line,) = axes.plot(*zip(*points, strict=True), "o-", label=f"Batches of {rays:,}")
        for rate in (peer["rays_per_second"] for peer in in_vram if peer["batch_rays"] == rays):
            axes.axhline(rate / 1e6, color=line.get_color(), linestyle="--", linewidth=1)
    if in_vram:
        axes.plot([], "--", color=GREY, linewidth=1, label="PyTorch, all in VRAM")
    label_budgets(axes, rows, "budget_bytes")
    from_zero(axes)
    finish(axes, "Throughput", "Million rays a second")


def draw_quality(orders: Report, axes: Axes) -> None:
    streams = sorted(orders["streams"], key=lambda stream: stream["device_bytes"])
    sizes, means, deviations = (
        [s[key] for s in streams] for key in ("device_bytes", "psnr", "deviation")
    )
    axes.errorbar(sizes, means, deviations, fmt="o-", capsize=3, label="rayfeed")
    uniform = orders["uniform"]
    mean, deviation = uniform["psnr"], uniform["deviation"]
    axes.axhspan(mean - deviation, mean + deviation, color=GREY, alpha=0.15, linewidth=0)
    axes.axhline(mean, color=GREY, linestyle="--", linewidth=1, label="Uniform, all in memory")
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, mean - 0.5), max(high, mean + 0.5))  # or noise would fill the plot
    label_budgets(axes, streams, "device_bytes")
    finish(axes, f"Quality: mean and deviation of {len(uniform['runs'])} seeds", "PSNR, dB")


def draw_against_images(scaling: Report, axes: Axes, lines: dict[str, list[float]]) -> None:
    views = [survey["views"] for survey in scaling["surveys"]]
    for label, values in lines.items():
        axes.plot(views, values, "o-", label=label)
    label_x(axes, f"Images of {scaling['size']}", {count: f"{count:,}" for count in views})
    from_zero(axes)


def draw_memory(scaling: Report, axes: Axes) -> None:
    surveys = scaling["surveys"]
    lines = {
        "Device": [(s["peak_vram_bytes"] or s["device_bytes"]) / MIB for s in surveys],
        "Host, peak": [s["own_host_bytes"] / MIB for s in surveys],
        "Host, index and cameras": [s["index_bytes"] / MIB for s in surveys],
    }
    draw_against_images(scaling, axes, lines)
    finish(axes, "Memory", "MiB")


def draw_rate(scaling: Report, axes: Axes) -> None:
    surveys = scaling["surveys"]
    label = f"Batches of {surveys[0]['batch_rays']:,}, budget {surveys[0]['budget']}"
    draw_against_images(scaling, axes, {label: [s["rays_per_second"] / 1e6 for s in surveys]})
    finish(axes, "Throughput", "Million rays a second")


def draw_nothing(axes: Axes) -> None:
    axes.set_axis_off()
    axes.set_title("Not measured")


def panels_of(
    sweep: Report | None = None,
    peers: Report | None = None,
    orders: Report | None = None,
    scaling: Report | None = None,
) -> list[Panel]:
    panels: list[Panel] = []
    if sweep:
        panels.append(partial(draw_throughput, sweep, peers))
    if orders:
        panels.append(partial(draw_quality, orders))
    if scaling:
        panels += [partial(draw_memory, scaling), partial(draw_rate, scaling)]
    return panels


def save(panels: list[Panel], path: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(4.2 * len(panels), 3.5), layout="constrained")
        row = figure.subplots(1, len(panels), squeeze=False)[0]
        for draw, axes in zip(panels, row, strict=True):
            draw(axes)
        figure.savefig(path, dpi=120, metadata={"Creator": None, "Date": None})


def read_report(key: str, writer: str, path: str) -> Report:
    try:
        report: Report = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise BenchmarkError(f"{path}: {error}; name the JSON of {writer}") from None
    if not isinstance(report, dict) or key not in report:
        raise BenchmarkError(f"{path} is not the JSON of {writer}")
    return report


def main() -> None:
    parser = make_parser(__doc__, output="the plot, such as budget.svg")
    for option, key, writer in [
        ("--sweep", "rows", "rayfeed-bench"),
        ("--peers", "loaders", "peers.py"),
        ("--orders", "streams", "compare_orders.py"),
        ("--scaling", "surveys", "scaling.py"),
    ]:
        read = partial(read_report, key, writer)
        parser.add_argument(option, type=read, metavar="JSON", help=f"from {writer}")
    arguments = parser.parse_args()
    if arguments.peers and not (arguments.sweep and "vram" in arguments.peers["loaders"]):
        parser.error("--peers adds its `vram` loader to the plot of --sweep, so it needs both")

    panels = panels_of(arguments.sweep, arguments.peers, arguments.orders, arguments.scaling)
    if not panels or not arguments.output:
        parser.error("give -o FILE and at least one of --sweep, --orders and --scaling")
    save(panels, arguments.output)


if __name__ == "__main__":
    main()
