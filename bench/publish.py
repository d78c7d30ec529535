"""Turns the results of run_all.py into Markdown and plots, and puts them into the docs.

A page marks the place for a block with the lines <!-- results: NAME --> and <!-- end -->.
"""

import json
import re
import shlex
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from common import MIB, BenchmarkError, Report, markdown_table
from suite import PARTS, Part

Results = dict[str, list[Report]]  # the runs of each part

PAGES = ("README.md", "docs/benchmarks.md")
BLOCK = re.compile(r"<!-- results: (\S+) -->\n.*?<!-- end -->", re.DOTALL)
STAGES = {"zstd": "CPU decoding", "decode": "JPEG decoding", "kernel": "making rays"}


def read_results(files: list[Path]) -> Results:
    """A part in a later file replaces that in an earlier one."""
    results: Results = {}
    for file in files:
        try:
            more = json.loads(file.read_bytes())
            results |= {name: runs for name, runs in more.items() if runs[0]["machine"]}
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise BenchmarkError(f"{file}: {error}; name the JSON of run_all.py") from None
    if not results:
        raise BenchmarkError(f"{files[0]} holds no results; name the JSON of run_all.py")
    return results


def reports_of(results: Results, name: str) -> list[Report]:
    return [run["report"] for run in results.get(name, []) if "report" in run]


def figure(value: float | None, scale: float = 1, unit: str = "") -> str:
    """With three significant digits, or all that come before the point."""
    if value is None:
        return "-"
    value *= scale
    return f"{value:,.0f}{unit}" if value >= 99.95 else f"{value:#.3g}{unit}"


def machine_table(machine: Report) -> str:
    return markdown_table(["The machine", ""], ([k, v or "none"] for k, v in machine.items()))


def slowest_stage(row: Report) -> str:
    stage = row["binding_ceiling"]
    if stage is None:
        return "-"
    return f"{STAGES.get(stage, stage)}, {figure(row[f'{stage}_ceiling'], 1e-6, 'M')}"


def sweep_table(sweep: Report) -> str:
    columns = [
        ("Rays a second", "rays_per_second", 1e-6, "M"),
        ("CPU cores busy", "cpu_cores", 1, ""),
        ("First batch", "first_batch_seconds", 1e3, " ms"),
        ("Peak GPU memory", "peak_vram_bytes", 1 / MIB, " MiB"),
        ("Peak host memory", "peak_host_bytes", 1 / MIB, " MiB"),
    ]
    if sweep["method"] == "whole":  # short stretches may miss the bursts in which tiles are read
        columns.append(("Bytes read for a ray", "read_bytes_per_ray", 1, ""))
    rows = (
        [
            f"{row['budget_bytes'] / MIB:,.0f} MiB",
            f"{row['batch_rays']:,}",
            *(figure(row[key], scale, unit) for _, key, scale, unit in columns),
            slowest_stage(row),
        ]
        for row in sweep["rows"]
    )
    titles = [title for title, *_ in columns]
    header = ["Budget", "Rays in a batch", *titles, "Slowest stage, and its own rate"]
    store = f"The store has {sweep['image_count']:,} training images and takes "
    store += figure(sweep["store_bytes"], 1e-9, " GB.")
    disk = max(row["disk_bytes_per_second"] or 0 for row in sweep["rows"])
    if disk:
        store += f" The disk reads up to {figure(disk, 1e-9, ' GB/s')}."
    return f"{store}\n\n{markdown_table(header, rows)}"


def paragraphs(output: str) -> str:
    """A script's output with its tables and lines set apart, as Markdown needs them."""
    groups = groupby(output.splitlines(), lambda line: line[:1] if line[:1] in "|-" else line)
    return "\n\n".join("\n".join(lines) for start, lines in groups if start)


def section(part: Part, runs: list[Report], machine: Report) -> str:
    pieces = []
    for run in runs:
        pieces.append(f"    {shlex.join(run['command'])}")
        if run["machine"] != machine:
            others = (
                value or "no GPU" for k, value in run["machine"].items() if value != machine[k]
            )
            pieces.append(f"This ran on another machine: {'; '.join(others)}.")
        if "report" in run:
            pieces.append(
                sweep_table(run["report"]) if part.is_sweep else paragraphs(run["output"])
            )
        else:
            cause = " ".join((run.get("skipped") or run["failure"]).split())
            pieces.append(markdown_table(["Not measured"], [[cause]]))
    return "\n\n".join(pieces)


def headline_table(peers: Report, sweeps: list[Report], machine: Report) -> str:
    loaders = [peers["loaders"][name] for name in ("python", "vram", "ram", "workers")]
    rows = (
        [
            loader["title"],
            loader["memory"],
            *(figure(row["rays_per_second"], 1e-6, "M") for row in loader["rows"]),
        ]
        for loader in loaders
        if loader["rows"]
    )
    small, *larger = peers["batches"]
    header = ["Loader", "Memory for pixels", f"Rays a second, in batches of {small:,}"]
    header += [f"In batches of {rays:,}" for rays in larger]
    setting = f"The table is for {peers['images']:,} JPEG images of {peers['size']}, on "
    setting += f"an {machine['GPU'].partition(',')[0]}" if machine["GPU"] else "a CPU"
    disk = max((row["disk_bytes_per_second"] or 0 for s in sweeps for row in s["rows"]), default=0)
    if disk:
        setting += f" with a disk of {disk / 1e9:.2f} GB/s"
    return f"{setting}.\n\n{markdown_table(header, rows)}"


def headline_sentences(results: Results) -> Iterator[str]:
    for orders in reports_of(results, "short-training"):
        ours = orders["streams"][-1]
        yield (
            f"A short NeRF training in {ours['device_bytes'] / MIB:.0f} MiB reaches "
            f"{ours['psnr']:.2f} dB, against {orders['uniform']['psnr']:.2f} dB with uniform "
            "sampling of all pixels in VRAM."
        )
    for splatting in reports_of(results, "splatting"):
        ours = next(row for row in splatting["rows"] if row["name"].startswith("rayfeed"))
        against = ours["against_bytes"]
        low, high = against["interval"]
        yield (
            "With the gsplat adapter's fastest settings, a step of Gaussian splatting takes "
            f"{against['ratio']:.3f} times as long as with every image held in VRAM as bytes; "
            f"the 95% interval is {low:.3f} to {high:.3f}."
        )
    ours = [views["rayfeed"][0] for views in reports_of(results, "views")]
    ratios = [row["against_best_peer"] for row in ours if "against_best_peer" in row]
    if ratios:
        yield f"Whole views come {min(ratios):.1f} times as fast as torchvision decodes JPEG."
    for marching in reports_of(results, "marching"):
        ratios = [row["python_ratio"] for row in marching["timings"]]
        yield (
            f"Occupancy-grid marching from Python is {min(ratios):.1f} to {max(ratios):.1f} times "
            "as fast as nerfacc's."
        )


def blocks_of(results: Results) -> dict[str, str]:
    """All blocks, so that no figure of an earlier run stays beside those of this one."""
    machine = next(iter(results.values()))[0]["machine"]
    sweeps = reports_of(results, "rays")
    headline = [headline_table(peers, sweeps, machine) for peers in reports_of(results, "loaders")]
    if others := [f"- {sentence}" for sentence in headline_sentences(results)]:
        headline += ["The same run measured these, each on its own input:", "\n".join(others)]
    blocks = {"machine": machine_table(machine), "headline": "\n\n".join(headline).strip()}
    for part in PARTS:
        not_run = {"command": part.command.split(), "machine": machine, "skipped": "it was not run"}
        blocks[part.name] = section(part, results.get(part.name, [not_run]), machine)
    return blocks


def write_plots(results: Results, docs: Path) -> None:
    import plot  # here, since only the plots need matplotlib

    sweep, peers, orders, scaling = (
        next(iter(reports_of(results, name)), None)
        for name in ("rays", "loaders", "short-training", "scaling")
    )
    plots = {
        "budget.svg": plot.panels_of(sweep=sweep, peers=peers, orders=orders),
        "scaling.svg": plot.panels_of(scaling=scaling),
    }
    for name, panels in plots.items():
        plot.save(panels or [plot.draw_nothing], docs / name)


def write_docs(results: Results, checkout: Path) -> None:
    blocks = blocks_of(results)
    texts = {checkout / page: (checkout / page).read_text("utf-8") for page in PAGES}
    marked = {name for text in texts.values() for name in BLOCK.findall(text)}
    if odd := marked ^ blocks.keys():
        raise BenchmarkError(f"{min(odd)} needs both a part and a marked place in the docs")
    for path, text in texts.items():
        filled = BLOCK.sub(
            lambda found: f"<!-- results: {found[1]} -->\n\n{blocks[found[1]]}\n\n<!-- end -->",
            text,
        )
        path.write_text(filled, "utf-8")
    write_plots(results, checkout / "docs")
