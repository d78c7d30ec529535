#!/usr/bin/env python3
"""Compares reading whole views from a store, and packing them, with decoding their image files.

DATASET is any folder with JPEG files in it or below it. Their poses play no part.

    bench/codec_ratios.py fox -o codecs.json
"""

import json
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import cv2
from common import (
    BenchmarkError,
    Report,
    core_count,
    make_parser,
    positive,
    print_table,
    report_of,
    run,
    write_json,
)
from PIL import Image


def decode_with_pillow(path: Path) -> int:
    with Image.open(path) as image:
        image.decodermaxblock = path.stat().st_size  # in one call, during which the GIL is free
        image.load()  # and no further: making an array of it would copy it twice
        return int(image.width * image.height)


def decode_with_opencv(path: Path) -> int:
    height, width = cv2.imread(str(path), cv2.IMREAD_UNCHANGED).shape[:2]
    return int(width * height)


# Both have libjpeg-turbo. OpenCV has libpng, and Pillow its own reader around zlib or zlib-ng.
DECODERS = {"Pillow": decode_with_pillow, "OpenCV": decode_with_opencv}


def time_decoder(decode: Callable[[Path], int], files: list[Path], threads: int) -> Report:
    with ThreadPoolExecutor(threads) as pool:
        started, cpu_started = time.perf_counter(), time.process_time()
        pixels = sum(pool.map(decode, files))
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    return {"seconds": seconds, "cpu_ns_per_pixel": 1e9 * cpu_seconds / pixels}


def time_decoders(files: list[Path], threads: int, rounds: int) -> dict[str, Report]:
    """The least of each figure over the rounds."""
    best = {}
    for name, decode in DECODERS.items():
        timings = [time_decoder(decode, files, threads) for _ in range(rounds)]
        best[name] = {key: min(timing[key] for timing in timings) for key in timings[0]}
    return best


def least(timings: dict[str, Report], key: str) -> float:
    return float(min(timing[key] for timing in timings.values()))


def link_dataset(files: list[Path], folder: Path) -> None:
    frames = []
    for index, file in enumerate(files):
        (folder / f"{index}.jpg").symlink_to(file.resolve())
        pose = [[1, 0, 0, index], [0, 1, 0, 0], [0, 0, 1, 0]]
        frames.append({"file_path": f"{index}.jpg", "transform_matrix": pose})
    (folder / "transforms.json").write_text(json.dumps({"camera_angle_x": 1, "frames": frames}))


def time_packing(folder: Path, store: Path, threads: int) -> float:
    store.unlink(missing_ok=True)
    started = time.perf_counter()
    run("packimages", folder, "-o", store, "--threads", threads)
    return time.perf_counter() - started


def write_pngs(jpegs: list[Path], folder: Path) -> list[Path]:
    pngs = [folder / f"{index}.png" for index in range(len(jpegs))]
    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(lambda jpeg, png: Image.open(jpeg).save(png), jpegs, pngs))
    return pngs


def find_jpegs(dataset: Path) -> list[Path]:
    jpegs = sorted(
        path
        for path in dataset.rglob("*")
        if path.suffix.lower() in (".jpg", ".jpeg") and not path.name.startswith(".")
    )
    if not jpegs:
        raise BenchmarkError(f"{dataset} has no JPEG files; name a folder of photographs")
    return jpegs


def with_ratios(report: Report) -> Report:
    """Each against the faster decoder."""
    ours = 1e9 / report["views"]["pixels_per_cpu_second"]
    return report | {
        "views_cpu_ns_per_pixel": ours,
        "views_against_jpeg": least(report["jpeg"], "cpu_ns_per_pixel") / ours,
        "views_against_png": least(report["png"], "cpu_ns_per_pixel") / ours,
        "packing_against_decoding": report["packing_seconds"] / least(report["jpeg"], "seconds"),
    }


def print_report(report: Report) -> None:
    views = report["views"]
    print(f"{report['images']} images from {report['files']} files, {report['threads']} threads\n")
    rows = [[f"View stream to {views['device']}", f"{report['views_cpu_ns_per_pixel']:.2f}", ""]]
    background = 1e9 / views["pixels_per_background_cpu_second"]
    rows.append(["Its reading and decoding alone", f"{background:.2f}", ""])
    rows += [
        [f"{kind.upper()}, {name}", f"{timing['cpu_ns_per_pixel']:.2f}", f"{timing['seconds']:.2f}"]
        for kind in ("jpeg", "png")
        for name, timing in report[kind].items()
    ]
    rows.append(["packimages", "", f"{report['packing_seconds']:.2f}"])
    print_table(["Work", "CPU ns a pixel", "Seconds"], rows)
    print(
        f"\nWhole views, per core: {report['views_against_jpeg']:.2f} times the rate of JPEG, and "
        f"{report['views_against_png']:.2f} times that of PNG ({report['png_images']} images)\n"
        f"packimages: {report['packing_against_decoding']:.2f} times the time of decoding alone"
    )
    if views["device"] == "cpu":
        print("Without a GPU the stream's time includes making floats, which no decoder does")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("dataset", type=Path, metavar="DATASET")
    parser.add_argument("--threads", type=positive, default=core_count(), help="(all cores)")
    parser.add_argument("--images", type=positive, help="files are repeated (16 a thread)")
    parser.add_argument("--rounds", type=positive, default=2, help="the best counts (%(default)s)")
    parser.add_argument("--seconds", default="1", help="of streaming views (%(default)s)")
    parser.add_argument("--device", default="auto", help="where views go (a GPU if there is one)")
    arguments = parser.parse_args()
    threads, rounds = arguments.threads, arguments.rounds
    cv2.setNumThreads(0)
    Image.core.set_blocks_max(4 * threads)  # so that Pillow reuses its memory

    jpegs = list(islice(cycle(find_jpegs(arguments.dataset)), arguments.images or 16 * threads))
    report: Report = {"images": len(jpegs), "files": len(set(jpegs)), "threads": threads}
    # Not in /tmp, which is often in memory: the store is to be written to a disk.
    with tempfile.TemporaryDirectory(dir=Path.cwd(), prefix="codecs-") as scratch:
        folder, store = Path(scratch), Path(scratch) / "images.rays"
        link_dataset(jpegs, folder)
        report["packing_seconds"] = min(time_packing(folder, store, threads) for _ in range(rounds))
        report["jpeg"] = time_decoders(jpegs, threads, rounds)
        options = [f"--{name}={vars(arguments)[name]}" for name in ("threads", "seconds", "device")]
        report["views"] = report_of("rayfeed-bench", "views", store, *options)
        # Writing a PNG file is slow, so an even sample stands for them all.
        pngs = write_pngs(sorted(jpegs)[:: max(len(jpegs) // max(threads, 4), 1)], folder)
        report |= {"png_images": len(pngs), "png": time_decoders(pngs, threads, rounds)}
    report = with_ratios(report)
    print_report(report)
    write_json(arguments.output, report)


if __name__ == "__main__":
    main()
