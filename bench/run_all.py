#!/usr/bin/env python3
"""Runs every benchmark whose figures the docs give, on inputs that it generates, and prints them.

bench/run_all.py -o results.json                    all parts
bench/run_all.py rays views -o some.json            those that are named
bench/run_all.py --write-docs                       also put tables and plots into the docs
bench/run_all.py --from results.json --write-docs   the same, for a run on another machine

It needs about 4 GB in the current folder, whose disk is the one that is measured.
"""

import argparse
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import publish
from common import (
    ROOT,
    BenchmarkError,
    Report,
    core_count,
    find_program,
    make_parser,
    report_of,
    run,
    write_json,
)
from suite import INPUTS, PARTS, PHOTOGRAPHS, Part

JPEG_QUALITY = 92


def describe_machine(folder: Path, device: str) -> Report:
    probe = folder / "probe.rays"
    run("rayfeed-bench", "survey", "-o", probe, "--views=1", "--test-views=0", "--size=8x8")
    sweep = report_of("rayfeed-bench", probe, "--only=first", "--batch=1", f"--device={device}")
    cpu_lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in cpu_lines if line.startswith("model name")]
    gpu = None if sweep["device"] == "cpu" else sweep["device_name"]
    if gpu and shutil.which("nvidia-smi"):
        drivers = run("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
        gpu += f", driver {drivers.split()[0]}"
    return {
        "GPU": gpu,
        "Processor": f"{models[0] if models else platform.machine()}, {core_count()} cores",
        "System": f"Linux {platform.release()}",
        "Reads": f"{sweep['io']}, {'direct' if sweep['direct'] else 'through the page cache'}",
        "Release": run("rayfeed", "--version").strip(),
    }


def generate(name: str, folder: Path, tiny: bool) -> None:
    path, wanted = folder / name, INPUTS[name]
    if path.exists():
        return
    store = path.with_suffix(".rays")
    options = f"{wanted.options} {wanted.tiny if tiny else ''}".split()
    run("rayfeed-bench", "survey", "-o", store, *options)
    if path != store:
        from PIL import Image

        run("rayfeed", "export", store, "-o", path)
        for png in list(path.rglob("*.png")):
            with Image.open(png) as image:
                image.save(png.with_suffix(".jpg"), quality=JPEG_QUALITY)


def run_with_limit(command: list[str], folder: Path, seconds: float) -> str:
    """Its output. It has a process group of its own, so that its children end with it."""
    with subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, messages = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise BenchmarkError(f"it took over {seconds:g} s; raise --patience") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        sys.stderr.write(output + messages)
        last_lines = messages.strip().splitlines()[-1:]
        raise BenchmarkError("".join(last_lines) or f"it ended with status {process.returncode}")
    return output


def commands_of(part: Part, given: argparse.Namespace, on_gpu: bool) -> list[list[str]]:
    """One, or one for each folder of the user's photographs."""
    words = f"{part.command} {part.tiny if given.tiny else ''}".split()
    if not on_gpu and not part.needs_gpu:
        words.append("--device=cpu")
    if PHOTOGRAPHS not in words or not given.photographs:
        return [words]
    return [
        [photographs.name if word == PHOTOGRAPHS else word for word in words]
        for photographs in given.photographs
    ]


def measure(part: Part, words: list[str], folder: Path, given: argparse.Namespace) -> Report:
    for name in INPUTS.keys() & words:
        generate(name, folder, given.tiny)
    report = folder / f"{part.name}.json"
    if part.is_sweep:
        command = [find_program(words[0]), *words[1:], "-o", part.name]
    else:
        command = [sys.executable, str(ROOT / words[0]), *words[1:], "-o", report.name]
    output = run_with_limit(command, folder, given.patience)
    return {"output": output, "report": json.loads(report.read_text())}


def attempt(
    part: Part, words: list[str], folder: Path, given: argparse.Namespace, machine: Report
) -> Report:
    started = time.monotonic()
    missing = [module for module in part.modules if find_spec(module) is None]
    if missing:
        outcome = {"skipped": f"the Python module {missing[0]} is not installed"}
    elif part.needs_gpu and not machine["GPU"]:
        outcome = {"skipped": "it needs a GPU"}
    else:
        try:
            outcome = measure(part, words, folder, given)
        except (BenchmarkError, OSError, ValueError) as error:
            outcome = {"failure": str(error)}
    seconds = time.monotonic() - started
    return {"command": words, "machine": machine, "seconds": seconds, **outcome}


def run_parts(parts: list[Part], given: argparse.Namespace) -> publish.Results:
    results: publish.Results = {}
    # Not in /tmp, which is often in memory: the stores are to be read from a disk.
    with tempfile.TemporaryDirectory(dir=Path.cwd(), prefix="benchmarks-") as scratch:
        folder = Path(scratch)
        for photographs in given.photographs:
            (folder / photographs.name).symlink_to(photographs)
        machine = describe_machine(folder, given.device)
        print(publish.machine_table(machine))
        for part in parts:
            commands = commands_of(part, given, on_gpu=bool(machine["GPU"]))
            runs = [attempt(part, words, folder, given, machine) for words in commands]
            results[part.name] = runs
            write_json(given.output, results)  # now, so that an interrupted run keeps it
            print(f"\n## {part.name}, in {sum(each['seconds'] for each in runs):.0f} s\n")
            print(publish.section(part, runs, machine), flush=True)
    return results


def folder_of_photographs(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(os.path.abspath(text))


def parse_arguments() -> argparse.Namespace:
    names = [part.name for part in PARTS]
    parser = make_parser(__doc__, output="also keep the results as JSON, for --from")
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"some of {', '.join(names)} (default: all)")
    add(
        "--photographs",
        type=folder_of_photographs,
        action="append",
        default=[],
        metavar="DIR",
        help="real JPEG files for `views` and `packing`; it may be given several times",
    )
    add("--device", default="auto", choices=["auto", "cpu"], help="(a GPU if there is one)")
    add("--patience", type=float, default=120, metavar="S", help="for one part (%(default)s)")
    add("--tiny", action="store_true", help="only check that the parts run, on tiny inputs")
    add("--from", dest="earlier", type=Path, nargs="+", metavar="JSON", help="run nothing")
    add(
        "--write-docs",
        type=Path,
        nargs="?",
        const=ROOT,
        metavar="CHECKOUT",
        help="replace all figures in README.md and docs/ (default: of this checkout)",
    )
    given = parser.parse_args()
    if unknown := set(given.parts) - set(names):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(names)}")
    if given.parts and (given.earlier or given.write_docs):
        parser.error("the docs take all parts; run some with -o, then give all files to --from")
    if len({folder.name for folder in given.photographs}) < len(given.photographs):
        parser.error("the folders of --photographs need different names, which label the results")
    if given.write_docs and find_spec("matplotlib") is None:
        parser.error("the plots need matplotlib; install it, or use -o here and --from elsewhere")
    return given


def main() -> None:
    given = parse_arguments()
    if given.earlier:
        results = publish.read_results(given.earlier)
        print("\n\n".join(publish.blocks_of(results).values()))
    else:
        # The parts run in another folder, and should time this checkout's package.
        paths = [str(ROOT / "python"), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, filter(None, paths)))
        if "RAYFEED_BUILD" in os.environ:
            os.environ["RAYFEED_BUILD"] = os.path.abspath(os.environ["RAYFEED_BUILD"])
        chosen = [part for part in PARTS if part.name in given.parts]
        results = run_parts(chosen or PARTS, given)
    if given.write_docs:
        publish.write_docs(results, given.write_docs)
    failed = [name for name, runs in results.items() if any("failure" in each for each in runs)]
    if failed:
        sys.exit(f"these parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
