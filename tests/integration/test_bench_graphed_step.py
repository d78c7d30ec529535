"""bench/graphed_step.py. Its graph runs only on a GPU."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "bench" / "graphed_step.py"


def test_every_way_to_feed_a_step_gives_the_same_losses(ball, device, tmp_path):
    arguments = [ball.path, "--device", device, "--steps", "20", "--batch", "64", "-o", "a.json"]
    subprocess.run([sys.executable, SCRIPT, *arguments], cwd=tmp_path, check=True, timeout=300)
    rows = json.loads((tmp_path / "a.json").read_text())["rows"]
    assert len(rows) == (2 if device == "cpu" else 3)
    assert max(row["difference"] for row in rows) < 1e-4
