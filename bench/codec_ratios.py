#!/usr/bin/env python3
"""Compares a store with its JPEG files: its size, and reading and packing it against decoding them.

DATASET is any folder with JPEG files in it or below it. Their poses play no part.

    bench/codec_ratios.py fox -o codecs.json
"""

import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from common import (
    Report,
    core_count,
    find_jpegs,
    link_dataset,
    make_parser,
    positive,
    print_table,
    report_of,
    run,
    write_json,
)
from PIL import Image

PER_THREAD = threading.local()


def decode_with_pillow(path: Path) -> int:
    with Image.open(path) as image:
        image.decodermaxblock = path.stat().st_size  # in one call, during which the GIL is free
        image.load()  # and no further: making an array of it would copy it twice
        return int(image.width * image.height)


def decode_with_opencv(path: Path) -> int:
    height, width = cv2.imread(str(path), cv2.IMREAD_UNCHANGED).shape[:2]
    return int(width * height)


def decode_to_floats(path: Path) -> int:
    """What a view stream on the CPU does, into an array that is used again, as the stream's is."""
    image = cv2.imread(str(path), cv2.IMREAD_COLOR)
    if len(getattr(PER_THREAD, "floats", ())) < image.size:
        PER_THREAD.floats = np.empty(image.size, np.float32)
    np.multiply(image.ravel(), np.float32(1 / 255), out=PER_THREAD.floats[: image.size])
    return int(image.size // 3)


# Both have libjpeg-turbo. OpenCV has libpng, and Pillow its own reader around zlib or zlib-ng.
DECODERS = {"Pillow": decode_with_pillow, "OpenCV": decode_with_opencv}
FLOAT_DECODERS = {"OpenCV and NumPy": decode_to_floats}


def time_decoder(decode: Callable[[Path], int], files: list[Path], threads: int) -> Report:
    with ThreadPoolExecutor(threads) as pool:
        started, cpu_started = time.perf_counter(), time.process_time()
        pixels = sum(pool.map(decode, files))
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    return {"seconds": seconds, "cpu_ns_per_pixel": 1e9 * cpu_seconds / pixels}


def time_decoders(
    decoders: Mapping[str, Callable[[Path], int]], files: list[Path], threads: int, rounds: int
) -> dict[str, Report]:
    """The least of each figure over the rounds."""
    best = {}
    for name, decode in decoders.items():
        timings = [time_decoder(decode, files, threads) for _ in range(rounds)]
        best[name] = {key: min(timing[key] for timing in timings) for key in timings[0]}
    return best


def least(timings: dict[str, Report], key: str) -> float:
    return float(min(timing[key] for timing in timings.values()))


def time_packing(folder: Path, store: Path, *options: str) -> float:
    store.unlink(missing_ok=True)
    started = time.perf_counter()
    run("packimages", folder, "-o", store, *options)
    return time.perf_counter() - started


def measure_size(files: list[Path], folder: Path, *options: str) -> Report:
    """Of distinct files, since a store of copies might gain from their likeness."""
    folder.mkdir()
    link_dataset(files, folder)
    run("packimages", folder, "-o", folder / "images.rays", *options)
    info = report_of("rayfeed", "info", folder / "images.rays")
    return {
        "store_bytes": info["file_bytes"],
        "jpeg_bytes": sum(file.stat().st_size for file in files),
        "kept_files": sum(image["codec"] == "jpeg" for image in info["images"]),
    }


def time_views(store: Path, device: str, *options: str) -> dict[str, Report]:
    """On that device, and on the CPU back end."""
    first = report_of("rayfeed-bench", "views", store, f"--device={device}", *options)
    if first["device"] == "cpu":
        return {"cpu": first}
    on_cpu = report_of("rayfeed-bench", "views", store, "--device=cpu", *options)
    return {first["device"]: first, "cpu": on_cpu}


def write_pngs(jpegs: list[Path], folder: Path) -> list[Path]:
    pngs = [folder / f"{index}.png" for index in range(len(jpegs))]
    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(lambda jpeg, png: Image.open(jpeg).save(png), jpegs, pngs))
    return pngs


def with_ratios(report: Report) -> Report:
    """Each against the faster decoder."""
    rates = {
        f"Views as floats on {device}": views["pixels_per_cpu_second"]
        for device, views in report["views"].items()
    }
    decoding = report["views"]["cpu"]["pixels_per_background_cpu_second"]
    rates["Views on cpu, reading and decoding alone"] = decoding
    streams = {
        title: {
            "cpu_ns_per_pixel": 1e9 / rate,
            "against": {
                kind: least(timings, "cpu_ns_per_pixel") * rate / 1e9
                for kind, timings in report["decoders"].items()
            },
        }
        for title, rate in rates.items()
    }
    decoding_seconds = least(report["decoders"]["JPEG"], "seconds")
    return report | {
        "streams": streams,
        "store_against_files": report["store_bytes"] / report["jpeg_bytes"],
        "packing_against_decoding": report["packing_seconds"] / decoding_seconds,
    }


def print_report(report: Report) -> None:
    print(f"{report['images']} images from {report['files']} files, {report['threads']} threads\n")
    kept = f"{report['kept_files']} of which keep their JPEG blocks"
    rows = [
        ["The store's size", f"the files, {kept}", f"{report['store_against_files']:.3f}"],
        ["Time to pack", "decoding the files", f"{report['packing_against_decoding']:.2f}"],
    ]
    rows += [
        [f"{title}: pixels for a CPU second", f"decoding {kind}", f"{ratio:.2f}"]
        for title, stream in report["streams"].items()
        for kind, ratio in stream["against"].items()
    ]
    print_table(["rayfeed", "Compared with", "Ratio"], rows)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("dataset", type=Path, metavar="DATASET")
    parser.add_argument("--threads", type=positive, default=core_count(), help="(all cores)")
    parser.add_argument("--images", type=positive, help="files are repeated (16 a thread)")
    parser.add_argument("--rounds", type=positive, default=2, help="the best counts (%(default)s)")
    parser.add_argument("--seconds", default="1", help="of streaming views (%(default)s)")
    parser.add_argument("--device", default="auto", help="beside the CPU (a GPU if there is one)")
    parser.add_argument("--codec", default="auto", help="of packimages (%(default)s)")
    parser.add_argument("--no-png", action="store_true", help="leave out the comparison with PNG")
    arguments = parser.parse_args()
    threads, rounds = arguments.threads, arguments.rounds
    packing = f"--threads={threads}", f"--codec={arguments.codec}"
    # In a larger budget the store would stay on the device, and no view would be read.
    streaming = f"--threads={threads}", f"--seconds={arguments.seconds}", "--budget=64M"
    cv2.setNumThreads(0)
    Image.core.set_blocks_max(4 * threads)  # so that Pillow reuses its memory

    jpegs = list(islice(cycle(find_jpegs(arguments.dataset)), arguments.images or 16 * threads))
    report: Report = {"images": len(jpegs), "files": len(set(jpegs)), "threads": threads}
    # Not in /tmp, which is often in memory: the store is to be written to a disk.
    with tempfile.TemporaryDirectory(dir=Path.cwd(), prefix="codecs-") as scratch:
        folder, store = Path(scratch), Path(scratch) / "images.rays"
        report |= measure_size(sorted(set(jpegs)), folder / "distinct", *packing)
        link_dataset(jpegs, folder)
        report["packing_seconds"] = min(
            time_packing(folder, store, *packing) for _ in range(rounds)
        )
        report["views"] = time_views(store, arguments.device, *streaming)
        decoders = report["decoders"] = {
            "JPEG": time_decoders(DECODERS, jpegs, threads, rounds),
            "JPEG to floats": time_decoders(FLOAT_DECODERS, jpegs, threads, rounds),
        }
        if not arguments.no_png:
            # Writing a PNG file is slow, so an even sample stands for them all.
            pngs = write_pngs(sorted(jpegs)[:: max(len(jpegs) // max(threads, 4), 1)], folder)
            decoders["PNG"] = time_decoders(DECODERS, pngs, threads, rounds)
    report = with_ratios(report)
    print_report(report)
    write_json(arguments.output, report)


if __name__ == "__main__":
    main()
