#!/usr/bin/env python3
"""Times batches of origins, directions and colours from rayfeed and from the usual ways without it.

bench/peers.py survey.rays -o peers.json
bench/peers.py survey.rays --only python,nerfstudio --device cpu --batch 4096
"""

import sys
import tempfile
import time
from pathlib import Path

import peer_loaders
import rayfeed
import torch
from common import (
    BenchmarkError,
    Report,
    core_count,
    make_parser,
    positive,
    positives,
    print_table,
    words,
    write_json,
)
from peer_loaders import Trial

LOADERS = {
    "c": ("rayfeed from C", peer_loaders.rayfeed_c),
    "python": ("rayfeed from Python", peer_loaders.rayfeed_python),
    "vram": ("PyTorch, images in VRAM", peer_loaders.torch_vram),
    "ram": ("PyTorch, images in RAM", peer_loaders.torch_ram),
    "workers": ("PyTorch, workers that decode JPEG", peer_loaders.workers),
    "nerfstudio": ("nerfstudio, load_from_disk", peer_loaders.nerfstudio),
}
OURS = ("c", "python")


def measure(name: str, trial: Trial) -> Report:
    title, loader = LOADERS[name]
    started = time.perf_counter()
    try:
        timings, memory, note = loader(trial)
    except (BenchmarkError, Exception) as error:  # so that the others' results are kept
        cause = str(error) if isinstance(error, BenchmarkError) else repr(error)
        timings, memory, note = [], "-", f"not run: {cause}"
    rates = {timing["batch_rays"]: timing["rays_per_second"] for timing in timings}
    rows = [
        {"batch_rays": rays, "rays_per_second": rate, "seconds_per_batch": rays / rate}
        for rays, rate in rates.items()
    ]
    progress = ", ".join(f"{rate / 1e6:.3g}M rays/s" for rate in rates.values()) or "not run"
    print(f"{title}: {progress} ({time.perf_counter() - started:.1f} s)", file=sys.stderr)
    return {"title": title, "memory": memory, "note": note, "rows": rows}


def add_ratios(results: dict[str, Report]) -> None:
    """How many times as fast as each loader rayfeed is."""
    for name in results.keys() & OURS:
        ours = {row["batch_rays"]: row["rays_per_second"] for row in results[name]["rows"]}
        for result in results.values():
            for row in result["rows"]:
                if row["batch_rays"] in ours:
                    row[f"{name}_ratio"] = ours[row["batch_rays"]] / row["rays_per_second"]


def table_row(result: Report, batches: list[int]) -> list[str]:
    cells = [f"{row['rays_per_second'] / 1e6:,.2f}M" for row in result["rows"]]
    ratios = [f"{row['python_ratio']:,.2f}" for row in result["rows"] if "python_ratio" in row]
    cells = cells or ["-"] * len(batches)
    return [result["title"], result["memory"], *cells, " and ".join(ratios) or "-", result["note"]]


def print_report(report: Report) -> None:
    print(f"{report['device_name']}, {report['cores']} cores, PyTorch {report['torch']}\n")
    batches = report["batches"]
    rates = [f"Rays a second, in batches of {rays:,}" for rays in batches]
    header = ["Loader", "Memory for pixels", *rates, "Speed-up with rayfeed from Python", "Note"]
    print_table(header, (table_row(result, batches) for result in report["loaders"].values()))


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("store", type=Path, metavar="STORE")
    add("--only", type=words, default=",".join(LOADERS), help="(%(default)s)")
    add("--batch", type=positives, default="4096,65536", help="its rays (%(default)s)")
    add("--budget", default="auto", help="rayfeed's device memory (%(default)s)")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="(%(default)s)")
    add("--seconds", type=float, default=0.3, help="the least of a timing (%(default)s)")
    add("--fill-seconds", type=float, default=2.5, help="the most to fill RAM in (%(default)s)")
    add("--images-per-batch", type=positive, default=4, help="that workers decode (%(default)s)")
    arguments = parser.parse_args()
    if set(arguments.only) - LOADERS.keys():
        parser.error(f"--only takes some of {','.join(LOADERS)}")
    try:
        store, device = rayfeed.Store(arguments.store), torch.device(arguments.device)
        device_name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    except (rayfeed.Error, RuntimeError, AssertionError) as error:
        sys.exit(str(error))

    results: dict[str, Report] = {}
    report = {
        "device_name": device_name,
        "cores": core_count(),
        "torch": torch.__version__,
        "images": len(store.indices()),
        "size": f"{store.images[0].camera.width}x{store.images[0].camera.height}",
        "batches": arguments.batch,
        "loaders": results,
    }
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(
            store=store,
            device=device,
            batches=arguments.batch,
            budget=arguments.budget,
            seconds=arguments.seconds,
            fill_seconds=arguments.fill_seconds,
            images_per_batch=arguments.images_per_batch,
            folder=Path(folder),
        )
        for name in filter(arguments.only.__contains__, LOADERS):
            results[name] = measure(name, trial)
            add_ratios(results)
            write_json(arguments.output, report)
    print_report(report)
    if not any(result["rows"] for result in results.values()):
        sys.exit("nothing could be measured")


if __name__ == "__main__":
    main()
