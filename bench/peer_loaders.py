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

import numpy as np
import rayfeed
import torch
from common import MIB, BenchmarkError, Report, core_count, report_of
from eager_torch import EagerLoader, Pinholes
from numpy.typing import NDArray
from PIL import Image

DECODED_VIEWS = 16  # repeated to stand for the others, since no rate depends on the colours
JPEG_QUALITY = 95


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

    def timing(self, load: Callable[[], object], rays: int, cycle: int) -> Report:
        """Times whole cycles of batches after a first one, so that work done ahead cancels out."""
        for _ in range(cycle):
            load()
        started, count = self.now(), 0
        while not count or time.perf_counter() - started < self.seconds:
            for _ in range(cycle):
                load()
            count += cycle
        return {"batch_rays": rays, "rays_per_second": rays * count / (self.now() - started)}


Outcome = tuple[list[Report], str]


def rayfeed_c(trial: Trial) -> Outcome:
    options = [f"--device={trial.device}", f"--budget={trial.budget}", "--only=rate"]
    options.append(f"--batch={','.join(map(str, trial.batches))}")
    rows = report_of("rayfeed-bench", trial.store.path, *options)["rows"]
    if any(row["rays_per_second"] is None for row in rows):
        raise BenchmarkError("a segment took too long to come; lower --budget")
    return rows, describe_ring(rows[0]["device_bytes"], rows[0]["resident"], "every level")


def rayfeed_python(trial: Trial) -> Outcome:
    with rayfeed.RayStream(trial.store, device=trial.device, budget=trial.budget) as stream:
        plan, timings = stream.plan, []
        for rays in trial.batches:
            stream.batch_size = rays
            stream.seek(plan.epoch_rays // 4)  # the finest level, which is the rest of the epoch
            timings.append(trial.timing(stream.next, rays, math.ceil(plan.segment_rays / rays)))
    return timings, describe_ring(plan.device_bytes, plan.resident, "the start of the finest level")


def describe_ring(size: int, resident: bool, place: str) -> str:
    source = "holds the whole store" if resident else f"is streamed to, at {place}"
    return f"a ring of {size / MIB:,.0f} MiB {source}"


def eager(trial: Trial, pixels: torch.Tensor) -> Outcome:
    """Fewer images only make gathering faster, so it does with those filled in the time allowed."""
    views, filled = torch.from_numpy(trial.views).to(pixels.device), 0
    deadline = time.perf_counter() + trial.fill_seconds
    for block in pixels.split(len(views)):
        block.copy_(views[: len(block)])
        filled += len(block)
        if time.perf_counter() > deadline:
            break
    loader = EagerLoader(pixels[:filled], Pinholes(trial.cameras, trial.device))
    timings = [trial.timing(partial(loader.next, rays), rays, 20) for rays in trial.batches]
    held = f"{filled:,} of {len(trial.cameras):,} images in {loader.pixels.nbytes / MIB:,.0f} MiB"
    return timings, f"{held}, filled from {len(views)} decoded views"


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

    note = f"{count} workers; a batch mixes only the {trial.images_per_batch} files decoded for it"
    return [timing(rays) for rays in trial.batches], note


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
    torch.multiprocessing.set_start_method("spawn", force=True)  # it insists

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

    note = "its defaults: 4 workers, each decoding up to 50 files for 10 to 20 batches"
    return [timing(rays) for rays in trial.batches], note
