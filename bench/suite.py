"""The benchmarks whose figures the docs give, and the inputs that they run on."""

from dataclasses import dataclass

PHOTOGRAPHS = "photographs"  # the folder that --photographs stands in for


@dataclass(frozen=True)
class Input:
    """A generated survey. One whose name does not end in .rays becomes a folder of JPEG files."""

    options: str
    tiny: str


INPUTS = {
    "survey.rays": Input("--jpeg 92", "--views 6 --test-views 1 --size 96x64"),
    "lossless.rays": Input("--views 400", "--views 6 --test-views 0 --size 96x64"),
    "small.rays": Input(
        "--jpeg 92 --views 150 --test-views 8 --size 384x288",
        "--views 6 --test-views 1 --size 32x24",
    ),
    PHOTOGRAPHS: Input("--views 32 --test-views 0", "--views 2 --size 300x200"),
    "photographs-720p": Input(
        "--views 32 --test-views 0 --size 1280x720", "--views 2 --size 64x48"
    ),
}


@dataclass(frozen=True)
class Part:
    """A sweep of rayfeed-bench, or a script that prints Markdown. Both write JSON for -o."""

    name: str
    command: str
    tiny: str  # options that are added to make it a quick check of itself
    modules: tuple[str, ...] = ()  # that it imports, and that may be missing
    needs_gpu: bool = False

    @property
    def is_sweep(self) -> bool:
        return self.command.startswith("rayfeed-bench")


TINY_SWEEP = "--budget 8M --seconds 0.01"
TINY_TRAINING = "--seeds 2 --steps 2 --samples 4096 --grid 8 --table-bits 12 --test-size 16"

# The most important come first, so that a run that is cut short loses the least.
PARTS = [
    Part(
        "loaders",
        "bench/peers.py survey.rays --budget 64M --seconds 0.5 --only c,python,vram,ram,workers",
        "--seconds 0.01 --batch 64,256",
        ("torch", "PIL"),
    ),
    Part(
        "rays",
        "rayfeed-bench survey.rays --budget 8M,64M,512M --batch 4096,65536 --seconds 0.4",
        TINY_SWEEP,
    ),
    Part(
        "short-training",
        "bench/compare_orders.py survey.rays --budget 8M,64M --seeds 3 --jobs 3 --steps 2300 "
        "--table-bits 21 --test-views 4 --test-size 960",
        TINY_TRAINING,
    ),
    Part(
        "splatting",
        "bench/splatting_step.py photographs-720p",
        "--images 6 --gaussians 50 --seconds 0",
        ("torch", "gsplat", "PIL"),
        needs_gpu=True,
    ),
    Part(
        "views",
        f"bench/peer_views.py {PHOTOGRAPHS}",
        "--budget 2M --images 100 --seconds 0.5 --files-per-call 1",
        ("torchvision", "PIL"),
    ),
    Part(
        "packing",
        f"bench/codec_ratios.py {PHOTOGRAPHS} --no-png --images 128",
        "--images 2 --threads 1 --rounds 1 --seconds 0.01",
        ("cv2", "PIL"),
    ),
    Part(
        "layers",
        "bench/layers.py --views 400",
        "--views 2 --feature-views 2 --size 300x200 --channels 20 --seconds 0.05",
    ),
    Part("graph", "bench/graphed_step.py survey.rays", "--steps 20 --batch 64", ("torch",)),
    Part("regions", "bench/region.py survey.rays --across 4,8,16", "--across 2", ("numpy",)),
    Part("marching", "bench/march_vs_nerfacc.py", "", ("torch", "nerfacc"), needs_gpu=True),
    Part("lossless", "rayfeed-bench lossless.rays --budget 8M,64M,512M --batch 65536", TINY_SWEEP),
    Part("scaling", "bench/scaling.py", "--views 100,120 --budget 8M --seconds 0.01"),
    Part(
        "long-training",
        "bench/compare_orders.py small.rays --budget 8M --seeds 3 --steps 2000",
        TINY_TRAINING,
    ),
    Part("epoch", "rayfeed-bench survey.rays --budget 64M --batch 65536 --whole", TINY_SWEEP),
]
