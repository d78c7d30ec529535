"""What the benchmark scripts share: running the programs, options, datasets, tables and JSON."""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

Report = dict[str, Any]
MIB = 2**20
ROOT = Path(__file__).resolve().parents[1]


class BenchmarkError(SystemExit):
    """Ends the script with its message, unless it is caught."""


def find_program(program: str | Path) -> str:
    """A bare name is sought in $RAYFEED_BUILD or build/, then on PATH."""
    build = Path(os.environ.get("RAYFEED_BUILD") or ROOT / "build")
    path = shutil.which(program, path=os.pathsep.join([str(build / "bin"), *os.get_exec_path()]))
    if path is None:
        raise BenchmarkError(f"{program} is missing; build it, and set RAYFEED_BUILD to the folder")
    return os.path.abspath(path)


def run(program: str | Path, *arguments: object) -> str:
    """The output of a program."""
    command = [find_program(program), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, errors="replace")
    if result.returncode:
        ending = f"{program} ended with status {result.returncode}"
        raise BenchmarkError(result.stderr.strip() or ending)
    return result.stdout


def report_of(program: str | Path, *arguments: object) -> Report:
    report: Report = json.loads(run(program, *arguments, "--json"))
    return report


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def positives(text: str) -> list[int]:
    return [positive(word) for word in words(text)]


def words(text: str) -> list[str]:
    """A list with commas, less its repeats."""
    return list(dict.fromkeys(word.strip() for word in text.split(",")))


def _output_file(text: str) -> Path:
    if Path(text).is_dir() or not os.access(Path(text).parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write {text}; name a file in an existing folder")
    return Path(text)


def make_parser(
    description: str | None, output: str = "also write JSON"
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("-o", "--output", type=_output_file, metavar="FILE", help=output)
    return parser


def write_json(path: Path | None, report: Report) -> None:
    if path:
        path.write_text(json.dumps(report, indent=1, allow_nan=False) + "\n")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join(map(line, (header, ["---"] * len(header), *rows)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(markdown_table(header, rows), flush=True)


def find_jpegs(dataset: Path) -> list[Path]:
    jpegs = sorted(
        path
        for path in dataset.rglob("*")
        if path.suffix.lower() in (".jpg", ".jpeg") and not path.name.startswith(".")
    )
    if not jpegs:
        raise BenchmarkError(f"{dataset} has no JPEG files; name a folder of photographs")
    return jpegs


def link_dataset(files: list[Path], folder: Path) -> None:
    """Makes the folder a dataset of these files, in this order, with arbitrary poses."""
    frames = []
    for index, file in enumerate(files):
        (folder / f"{index}.jpg").symlink_to(file.resolve())
        pose = [[1, 0, 0, index], [0, 1, 0, 0], [0, 0, 1, 0]]
        frames.append({"file_path": f"{index}.jpg", "transform_matrix": pose})
    (folder / "transforms.json").write_text(json.dumps({"camera_angle_x": 1, "frames": frames}))


def core_count() -> int:
    return len(os.sched_getaffinity(0))
