"""The ways of loading rays that peers.py times. Each gives its timings and a note on itself."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rayfeed
import torch
from common import MIB, BenchmarkError, Report, core_count, report_of
from eager_torch import EagerLoader, Pinholes
from numpy.typing import NDArray
from PIL import Image

DECODED_VIEWS = 16  # repeated to stand for the others, since no rate depends on the colours
JPEG_QUALITY = 95
LEVEL_ENDS = [4.0**power for power in range(-5, 1)]  # as fractions of an epoch


@dataclass
class Trial:
    store: rayfeed.Store
    device: torch.device
    batches: list[int]
    budget: str
    seconds: float
    fill_seconds: float
    images_per_batch: int
    folder: Path

    @cached_property
    def cameras(self) -> list[rayfeed.Camera]:
        images = [self.store.images[index] for index in self.store.indices()]
        kinds = {(i.camera.width, i.camera.height, i.channels, i.bits) for i in images}
        if [kind[2:] for kind in kinds] != [(3, 8)]:
            raise BenchmarkError("the peers need 8-bit RGB images of one size")
        return [image.camera for image in images]

    @cached_property
    def views(self) -> NDArray[np.uint8]:
        chosen = self.store.indices()[:: math.ceil(len(self.cameras) / DECODED_VIEWS)]
        with ThreadPoolExecutor() as pool:
            return np.stack([pixels.color for pixels in pool.map(self.store.pixels, chosen)])

    @cached_property
    def files(self) -> list[Path]:
        """A JPEG file for each camera."""

        def save(index: int) -> Path:
            path = self.folder / f"{index}.jpg"
            Image.fromarray(self.views[index]).save(path, quality=JPEG_QUALITY)
            return path

        count = len(self.views)
        with ThreadPoolExecutor() as pool:
            paths = list(pool.map(save, range(count)))
        return [paths[index % count] for index in range(len(self.cameras))]

    def now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def timing(
        self, load: Callable[[], object], rays: int, cycle: int, most: float = math.inf
    ) -> Report:
        """Times whole cycles of batches after a first one, so that work done ahead cancels out."""
        for _ in range(cycle):
            load()
        started, count = self.now(), 0
        while not count or (time.perf_counter() - started < self.seconds and count + cycle <= most):
            for _ in range(cycle):
                load()
            count += cycle
        return {"batch_rays": rays, "rays_per_second": rays * count / (self.now() - started)}


class Outcome(NamedTuple):
    timings: list[Report]
    memory: str  # that holds pixels
    note: str


def rayfeed_c(trial: Trial) -> Outcome:
    options = [f"--device={trial.device}", f"--budget={trial.budget}", "--only=rate"]
    options += [f"--batch={','.join(map(str, trial.batches))}", f"--seconds={trial.seconds:f}"]
    rows = report_of("rayfeed-bench", trial.store.path, *options)["rows"]
    if any(row["rays_per_second"] is None for row in rows):
        raise BenchmarkError("a segment took too long to come; lower --budget")
    return streamed(trial, rows, rows[0]["device_bytes"], rows[0]["resident"])


def stretches(epoch_rays: int, least_rays: int) -> Iterator[tuple[int, int]]:
    """Where the levels begin and end. One that is too short to time is joined to the next."""
    begin = 0
    for end in (round(fraction * epoch_rays) for fraction in LEVEL_ENDS):
        if end - begin >= least_rays or end == epoch_rays:
            yield begin, end
            begin = end


def timing_by_level(trial: Trial, stream: rayfeed.RayStream) -> Report:
    """As rayfeed-bench does it: from the middle of each level on, weighted by the level's share."""
    plan, rays, epoch_seconds = stream.plan, stream.batch_size, 0.0
    cycle = math.ceil(plan.segment_rays / rays)
    for begin, end in stretches(plan.epoch_rays, 4 * cycle * rays):
        stream.seek((begin + end) // 2)
        most = math.inf if plan.resident else (end - begin) / 2 / rays - cycle
        timing = trial.timing(stream.next, rays, cycle, most)
        epoch_seconds += (end - begin) / timing["rays_per_second"]
    return {"batch_rays": rays, "rays_per_second": plan.epoch_rays / epoch_seconds}


def rayfeed_python(trial: Trial) -> Outcome:
    with rayfeed.RayStream(trial.store, device=trial.device, budget=trial.budget) as stream:
        timings = []
        for rays in trial.batches:
            stream.batch_size = rays
            timings.append(timing_by_level(trial, stream))
        return streamed(trial, timings, stream.plan.device_bytes, stream.plan.resident)


def amount(size: int, device: torch.device) -> str:
    number = f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / MIB:.0f} MiB"
    return f"{number} of {'VRAM' if device.type == 'cuda' else 'RAM'}"


def streamed(trial: Trial, timings: list[Report], size: int, resident: bool) -> Outcome:
    note = "holds the whole store" if resident else "streams the store from disk"
    return Outcome(timings, amount(size, trial.device), note)


def eager(trial: Trial, pixels: torch.Tensor) -> Outcome:
    """Times only the images that are filled in by the deadline. Fewer can only favour PyTorch."""
    views, filled = torch.from_numpy(trial.views).to(pixels.device), 0
    deadline = time.perf_counter() + trial.fill_seconds
    for block in pixels.split(len(views)):
        block.copy_(views[: len(block)])
        filled += len(block)
        if time.perf_counter() > deadline:
            break
    loader = EagerLoader(pixels[:filled], Pinholes(trial.cameras, trial.device))
    timings = [trial.timing(partial(loader.next, rays), rays, 20) for rays in trial.batches]
    note = f"was timed with {filled:,} of {len(trial.cameras):,} images"
    return Outcome(timings, amount(len(trial.cameras) * trial.views[0].nbytes, pixels.device), note)


def torch_vram(trial: Trial) -> Outcome:
    if trial.device.type != "cuda":
        raise BenchmarkError("needs a GPU")
    shape = len(trial.cameras), *trial.views.shape[1:]
    return eager(trial, torch.empty(shape, dtype=torch.uint8, device=trial.device))


def torch_ram(trial: Trial) -> Outcome:
    room = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 3 // trial.views[0].nbytes
    shape = min(len(trial.cameras), room), *trial.views.shape[1:]
    # NumPy asks for huge pages, which speed up random reads.
    return eager(trial, torch.from_numpy(np.empty(shape, np.uint8)))


@dataclass(eq=False)
class DecodedBatches(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """Each batch comes from a few images that are decoded for it."""

    files: list[Path]
    images: int
    rays: int

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        Image.core.set_blocks_max(4)  # so that Pillow reuses its memory
        while True:
            places, colors = [], []
            for part in range(self.images):
                index = int(torch.randint(len(self.files), ()))
                pixels = np.asarray(Image.open(self.files[index]))
                count = len(range(part, self.rays, self.images))
                y, x = (torch.randint(side, (count,)) for side in pixels.shape[:2])
                places.append(torch.stack([torch.full_like(y, index), y, x]))
                colors.append(pixels[y.numpy(), x.numpy()])
            yield torch.cat(places, dim=1), torch.from_numpy(np.concatenate(colors))


def workers(trial: Trial) -> Outcome:
    cameras, count = Pinholes(trial.cameras, trial.device), core_count()

    def timing(rays: int) -> Report:
        loader = torch.utils.data.DataLoader(
            DecodedBatches(trial.files, trial.images_per_batch, rays),
            batch_size=None,
            num_workers=count,
            pin_memory=trial.device.type == "cuda",
            multiprocessing_context="fork",
            timeout=60,
        )
        batches = iter(loader)
        return trial.timing(lambda: cameras.rays(*next(batches)), rays, 4 * count)

    note = f"has {count} workers, and a batch mixes only {trial.images_per_batch} images"
    return Outcome([timing(rays) for rays in trial.batches], "a few images", note)


def write_transforms(trial: Trial) -> None:
    frames = [
        {
            "file_path": file.name,
            "transform_matrix": (camera.camera_to_world * [1, -1, -1, 1]).tolist(),  # OpenGL's axes
            **{"w": camera.width, "h": camera.height, "cx": camera.cx, "cy": camera.cy},
            **{"fl_x": camera.fx, "fl_y": camera.fy},
        }
        for file, camera in zip(trial.files, trial.cameras, strict=True)
    ]
    (trial.folder / "transforms.json").write_text(json.dumps({"frames": frames}))


def nerfstudio(trial: Trial) -> Outcome:
    try:
        from nerfstudio.data.datamanagers.parallel_datamanager import ParallelDataManagerConfig
        from nerfstudio.data.dataparsers.nerfstudio_dataparser import NerfstudioDataParserConfig
    except ModuleNotFoundError as error:
        raise BenchmarkError(f"{error.name} is not installed") from None
    if not hasattr(ParallelDataManagerConfig, "load_from_disk"):
        raise BenchmarkError("load_from_disk came after 1.1.5; install nerfstudio from its source")
    write_transforms(trial)
    torch.multiprocessing.set_start_method("spawn", force=True)  # nerfstudio requires it

    def timing(rays: int) -> Report:
        config = ParallelDataManagerConfig(
            dataparser=NerfstudioDataParserConfig(
                data=trial.folder, downscale_factor=1, eval_mode="all"
            ),
            train_num_rays_per_batch=rays,
            load_from_disk=True,
        )
        with redirect_stdout(None):
            manager = config.setup(device=trial.device)
        # A worker loads new images after 10 to 20 batches, and keeps 10 batches ready.
        return trial.timing(
            partial(manager.next_train, 0), rays, 30 * config.dataloader_num_workers
        )

    note = "has its default 4 workers, each decoding up to 50 files for 10 to 20 batches"
    return Outcome([timing(rays) for rays in trial.batches], "up to 200 images", note)
