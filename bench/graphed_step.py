#!/usr/bin/env python3
"""Times a training step that is captured in a CUDA graph and fed from outside, against the same
step run eagerly. Both start from the same weights and take the same rays, so the losses must agree.

The model is a small network from ray to colour, so that launching kernels is most of a step. The
CPU has no graphs, and runs only the eager steps.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rayfeed
import torch
from common import BenchmarkError, Report, make_parser, positive, print_table, write_json

WARM_UP_STEPS = 3
WIDTH = 64
LOSS_TOLERANCE = 1e-3  # relative

Step = Callable[[], torch.Tensor]


class Trainer:
    def __init__(self, store: rayfeed.Store, device: torch.device, batch_size: int) -> None:
        torch.manual_seed(0)
        self.rays = rayfeed.RayStream(
            store, batch_size, transform=store.fit_sphere(), device=device, budget="256M"
        )
        layers: list[Any] = []
        for inputs in (6, WIDTH, WIDTH):
            layers += [torch.nn.Linear(inputs, WIDTH), torch.nn.ReLU()]
        self.model = torch.nn.Sequential(*layers, torch.nn.Linear(WIDTH, 3)).to(device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), capturable=device.type == "cuda")

    def train(self, batch: rayfeed.Batch) -> torch.Tensor:
        self.optimizer.zero_grad(set_to_none=True)
        color = self.model(torch.cat([batch.origin, batch.direction], 1)).sigmoid()
        loss = torch.nn.functional.mse_loss(color, batch.color)
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def warm_up(self) -> rayfeed.Batch:
        """Takes the first steps, and returns the last one's batch."""
        for _ in range(WARM_UP_STEPS):
            batch = self.rays.next()
            self.train(batch)
        return batch


def eager(trainer: Trainer) -> Step:
    trainer.warm_up()
    return lambda: trainer.train(trainer.rays.next())


def eager_into_own_tensors(trainer: Trainer) -> Step:
    batch = trainer.warm_up()
    return lambda: trainer.train(trainer.rays.next(out=batch))


def graphed(trainer: Trainer) -> Step:
    side = torch.cuda.Stream()  # PyTorch asks for the warm-up to be off the default stream
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        batch = trainer.warm_up()
    torch.cuda.current_stream().wait_stream(side)
    trainer.optimizer.zero_grad(set_to_none=True)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = trainer.train(batch)

    def step() -> torch.Tensor:
        trainer.rays.next(out=batch)
        graph.replay()
        return loss

    return step


def measure(step: Step, steps: int, device: torch.device) -> tuple[float, torch.Tensor]:
    """The seconds that a step takes, and the loss of each."""
    losses = torch.zeros(steps, device=device)
    rows = losses.unbind()
    losses.cpu()  # waits for the warm-up
    start = time.perf_counter()
    for row in rows:
        row.copy_(step())
    losses = losses.cpu()
    return (time.perf_counter() - start) / steps, losses


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--device", default="cuda", help="cuda (default), cuda:N or cpu")
    parser.add_argument("--batch", type=positive, default=4096, help="rays in a step")
    parser.add_argument("--steps", type=positive, default=1000)
    options = parser.parse_args()
    device = torch.device(options.device)
    ways = {"Eager": eager, "Eager, into the same tensors": eager_into_own_tensors}
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
        ways["CUDA graph, fed from outside"] = graphed

    rows: list[Report] = []
    expected = None
    for name, prepare in ways.items():
        trainer = Trainer(rayfeed.Store(options.store), device, options.batch)
        with trainer.rays:
            seconds, losses = measure(prepare(trainer), options.steps, device)
        expected = losses if expected is None else expected
        difference = float(((losses - expected).abs() / expected).max())
        rows.append(
            {"way": name, "seconds": seconds, "loss": float(losses[-1]), "difference": difference}
        )

    print_table(
        ["Step", "Time", "Speed against eager", "Last loss", "Largest relative difference in loss"],
        (
            [
                row["way"],
                f"{row['seconds'] * 1e6:.0f} µs",
                f"{rows[0]['seconds'] / row['seconds']:.1f}x",
                f"{row['loss']:.6f}",
                f"{row['difference']:.1e}",
            ]
            for row in rows
        ),
    )
    if not all(row["difference"] <= LOSS_TOLERANCE for row in rows):
        raise BenchmarkError("the losses differ, so the steps did not get the same rays")
    write_json(options.output, {"batch": options.batch, "steps": options.steps, "rows": rows})


if __name__ == "__main__":
    main()
