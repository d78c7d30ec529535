#!/usr/bin/env python3
"""Times a step of Gaussian splatting with each way of feeding it, side by side.

One small gsplat model trains throughout, while the feeds take short turns in a shuffled order. A
turn starts with untimed steps, which use up what its feed prefetched during the other turns. Each
turn is set against those from VRAM in the same round, so a drifting machine favours none.

gsplat's trainer divides each image by 255. Every feed keeps that line but the floats in VRAM, which
were divided beforehand.
"""

import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import torch
from common import (
    BenchmarkError,
    Report,
    core_count,
    find_jpegs,
    link_dataset,
    make_parser,
    positive,
    print_table,
    run,
    words,
    write_json,
)
from gsplat import rasterization
from PIL import Image
from rayfeed.gsplat import Dataset, Loader, Parser

# Pixels [1, H, W, 3] from 0 to 1, K [1, 3, 3] and the pose [1, 4, 4], all on the device.
Sample = tuple[torch.Tensor, torch.Tensor, torch.Tensor]

UNTIMED_STEPS = 2  # a stream fetches only as much as is taken, so it has no more to use up
UNTIMED_STEPS_OF_WORKERS = 10  # more than they prefetch
VIEWS_AT_ONCE = 16  # a turn must time a multiple of it, or it would miss some of the work
LEAST_ROUNDS = 3
ROUNDS_FOR_EACH_RARE_TURN = 10
WORKERS = 4  # as in gsplat's example trainer
SIGMA_PX = 3


class Model:
    """Gaussians so far away that every camera sees them alike, and each step is the same work."""

    def __init__(self, gaussians: int, parser: Parser, device: torch.device) -> None:
        K, pose = parser.Ks_dict[0], parser.camtoworlds[0]
        random = np.random.default_rng(0)
        pixels = np.c_[random.random((gaussians, 2)) * parser.imsize_dict[0], np.ones(gaussians)]
        depths = random.uniform(1, 2, (gaussians, 1)) * 1000 * len(parser.camtoworlds)
        values = {
            "means": depths * pixels @ np.linalg.inv(K).T @ pose[:3, :3].T,
            "quats": random.normal(size=(gaussians, 4)),
            "scales": np.log(
                depths / K[0, 0] * SIGMA_PX * random.uniform(0.5, 1.5, (gaussians, 3))
            ),
            "opacities": random.normal(size=gaussians),
            "colors": random.normal(0, 0.1, (gaussians, 16, 3)),
        }
        self.splats = {
            name: torch.tensor(value, dtype=torch.float32, device=device, requires_grad=True)
            for name, value in values.items()
        }
        self.optimizers = [torch.optim.Adam([each], lr=1e-6) for each in self.splats.values()]

    def step(self, pixels: torch.Tensor, K: torch.Tensor, pose: torch.Tensor) -> float:
        splats = self.splats
        colors, _, _ = rasterization(
            means=splats["means"],
            quats=splats["quats"],
            scales=splats["scales"].exp(),
            opacities=splats["opacities"].sigmoid(),
            colors=splats["colors"],
            viewmats=torch.linalg.inv(pose),
            Ks=K,
            width=pixels.shape[2],
            height=pixels.shape[1],
            sh_degree=3,
            packed=False,
        )
        loss = torch.nn.functional.l1_loss(colors, pixels)
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return float(loss.item())


def decode(file: Path) -> torch.Tensor:
    with Image.open(file) as image:
        return torch.from_numpy(np.array(image.convert("RGB")))[None]


class Files(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, files: list[Path]) -> None:
        self.files = files

    def __getitem__(self, number: int) -> tuple[int, torch.Tensor]:
        return number, decode(self.files[number])


def shuffled(images: int) -> Iterator[int]:
    while True:
        yield from random.sample(range(images), images)


@dataclass
class Feed:
    name: str
    samples: Iterator[Sample]
    rare: bool = False  # so much slower than VRAM that a few turns show it
    untimed_steps: int = UNTIMED_STEPS
    turns: dict[int, Report] = field(default_factory=dict)  # by round


def as_the_trainer_takes(
    batches: Iterator[dict[str, torch.Tensor]], device: torch.device
) -> Iterator[Sample]:
    for batch in batches:
        pose, K = batch["camtoworld"].to(device), batch["K"].to(device)
        yield batch["image"].to(device, non_blocking=True) / 255.0, K, pose


def peers(dataset: Dataset, files: list[Path], device: torch.device) -> list[Feed]:
    """Each at its best: cameras in VRAM, and pinned bytes that are copied without waiting."""
    parser, on_gpu = dataset.parser, device.type == "cuda"
    cameras = [
        [
            torch.tensor(matrix[None], dtype=torch.float32, device=device)
            for matrix in (parser.Ks_dict[parser.camera_ids[image]], parser.camtoworlds[image])
        ]
        for image in dataset.indices
    ]

    def from_bytes(images: Iterator[tuple[int, torch.Tensor]]) -> Iterator[Sample]:
        batches = (
            {"image": pixels, "K": cameras[number][0], "camtoworld": cameras[number][1]}
            for number, pixels in images
        )
        return as_the_trainer_takes(batches, device)

    def from_list(images: list[torch.Tensor]) -> Iterator[Sample]:
        return from_bytes((number, images[number]) for number in shuffled(len(files)))

    workers = torch.utils.data.DataLoader(
        Files(files), None, sampler=shuffled(len(files)), num_workers=WORKERS, pin_memory=on_gpu
    )
    from_workers = from_bytes(iter(workers))
    decoded = {file: decode(file) for file in set(files)}
    pinned = {file: each.pin_memory() if on_gpu else each for file, each in decoded.items()}
    in_vram = [decoded[file].to(device) for file in files]
    floats = [(each / 255.0, K, pose) for each, (K, pose) in zip(in_vram, cameras, strict=True)]
    return [
        Feed("floats in VRAM", map(floats.__getitem__, shuffled(len(files)))),
        Feed("bytes in VRAM", from_list(in_vram)),
        Feed("bytes in host memory", from_list([pinned[file] for file in files]), rare=True),
        Feed(f"files in {WORKERS} workers", from_workers, True, UNTIMED_STEPS_OF_WORKERS),
    ]


def ours(
    dataset: Dataset, files: list[Path], budgets: list[str], device: torch.device
) -> list[Feed]:
    feeds = []
    lean = {"device": device, "on_device": True, "dtype": "uint8"}
    for budget, at_once in *((budget, VIEWS_AT_ONCE) for budget in budgets), (budgets[0], 1):
        loader = Loader(dataset, budget=budget, views_at_once=at_once, **lean)
        batch = next(loader)
        if not torch.equal(batch["image"].cpu(), decode(files[int(batch["image_id"])])):
            raise BenchmarkError("rayfeed and Pillow give different pixels; use RGB photographs")
        kept = "read once" if loader.stream.plan.reads_once else "streamed"
        title = f"rayfeed, {budget}, {kept}, {at_once} at once"
        feeds.append(Feed(title, as_the_trainer_takes(loader, device), rare=at_once == 1))
    plain = as_the_trainer_takes(Loader(dataset, device=device, budget=budgets[0]), device)
    return [*feeds, Feed(f"rayfeed, {budgets[0]}, floats, cameras on the host", plain, rare=True)]


def take_turn(model: Model, feed: Feed, steps: int) -> Report:
    """Seconds a step. Each step ends by reading its loss, so the device is idle between them."""
    for sample in islice(feed.samples, feed.untimed_steps):
        model.step(*sample)
    feeding, cpu, started = 0.0, time.process_time(), time.perf_counter()
    for _ in range(steps):
        asked = time.perf_counter()
        sample = next(feed.samples)
        feeding += time.perf_counter() - asked
        model.step(*sample)
    step, cpu = time.perf_counter() - started, time.process_time() - cpu
    return {"step": step / steps, "feeding": feeding / steps, "cpu": cpu / steps}


def take_rounds(model: Model, feeds: list[Feed], steps: int, seconds: float) -> None:
    for feed in feeds:
        take_turn(model, feed, 1)
    end = time.monotonic() + seconds
    for number in count():
        if number >= LEAST_ROUNDS and time.monotonic() > end:
            return
        everyone = number < LEAST_ROUNDS or number % ROUNDS_FOR_EACH_RARE_TURN == 0
        for feed in random.sample(feeds, len(feeds)):
            if everyone or not feed.rare:
                feed.turns[number] = take_turn(model, feed, steps)


def ratio(feed: Feed, baseline: Feed) -> Report:
    """The median over the rounds, and a bootstrap's 95% interval for it."""
    ratios = [turn["step"] / baseline.turns[number]["step"] for number, turn in feed.turns.items()]
    resampled = np.median(np.random.default_rng(0).choice(ratios, (2000, len(ratios))), axis=1)
    interval = np.quantile(resampled, (0.025, 0.975)).tolist()
    return {"ratio": statistics.median(ratios), "interval": interval}


def summary(feed: Feed, floats: Feed, in_bytes: Feed) -> Report:
    return {
        "name": feed.name,
        "turns": len(feed.turns),
        "against_bytes": ratio(feed, in_bytes),
        "against_floats": ratio(feed, floats),
        **{
            f"{part}_seconds": statistics.median(turn[part] for turn in feed.turns.values())
            for part in ("step", "feeding", "cpu")
        },
    }


def print_rows(rows: list[Report]) -> None:
    def longer(against: Report) -> str:
        low, high = against["interval"]
        return f"{against['ratio'] - 1:+.1%} ({low - 1:+.1%} to {high - 1:+.1%})"

    header = (
        "Images",
        "A step, in ms",
        "Longer than with bytes in VRAM",
        "Than with floats in VRAM",
        "Getting the image, in µs",
        "CPU time, in ms",
    )
    cells = (
        (
            row["name"],
            f"{row['step_seconds'] * 1e3:.2f}",
            longer(row["against_bytes"]),
            longer(row["against_floats"]),
            f"{row['feeding_seconds'] * 1e6:.0f}",
            f"{row['cpu_seconds'] * 1e3:.2f}",
        )
        for row in rows
    )
    print_table(header, cells)
    print("The brackets hold 95% intervals. CPU time leaves out that of worker processes.")


def keep_to_cores(cores: int) -> None:
    if cores > core_count():
        raise BenchmarkError(f"--cores is {cores}, and this process may use only {core_count()}")
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), chosen)
    torch.set_num_threads(min(cores, torch.get_num_threads()))


def pack(photographs: Path, images: int, folder: Path) -> tuple[Dataset, list[Path]]:
    """A training set of so many images, and their files."""
    files = list(islice(cycle(find_jpegs(photographs)), images + 1))
    link_dataset(files, folder)
    run("packimages", folder, "-o", folder / "images.rays")
    parser = Parser(folder / "images.rays", test_every=images + 1)
    if parser.num_cameras > 1:
        raise BenchmarkError(f"the photographs in {photographs} differ in size; give one size")
    dataset = Dataset(parser)
    return dataset, [(folder / parser.image_names[image]).resolve() for image in dataset.indices]


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("photographs", type=Path, metavar="FOLDER", help="JPEG files of one size, such as 720x1280")
    add("--images", type=positive, default=400, metavar="N", help="with repeats (default 400)")
    add("--gaussians", type=positive, default=88_000, metavar="N", help="(default 88000)")
    add("--budget", type=words, default="64M,1G", metavar="LIST", help="(default 64M,1G)")
    add("--cores", type=positive, default=core_count(), metavar="N", help="(default: all)")
    add("--steps", type=positive, default=16, metavar="N", help="timed in a turn (default 16)")
    add("--seconds", type=float, default=15, help="for all turns together (default 15)")
    add("--device", type=torch.device, default="cuda", help="(default cuda)")
    arguments = parser.parse_args()
    device = arguments.device
    if device.type == "cuda" and not torch.cuda.is_available():
        raise BenchmarkError("gsplat needs a GPU, and PyTorch finds none")

    with tempfile.TemporaryDirectory() as folder:
        dataset, files = pack(arguments.photographs, arguments.images, Path(folder))
        keep_to_cores(arguments.cores)
        feeds = peers(dataset, files, device) + ours(dataset, files, arguments.budget, device)
        model = Model(arguments.gaussians, dataset.parser, device)
        take_rounds(model, feeds, arguments.steps, arguments.seconds)

    width, height = dataset.parser.imsize_dict[0]
    setting = (
        f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else 'CPU'}, "
        f"{arguments.cores} cores, {len(files)} images of {width}x{height}, "
        f"{arguments.gaussians:,} Gaussians"
    )
    rows = [summary(feed, *feeds[:2]) for feed in feeds]
    print(setting)
    print_rows(rows)
    write_json(arguments.output, {"setting": setting, "rows": rows})


if __name__ == "__main__":
    main()
