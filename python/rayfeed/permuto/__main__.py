"""Runs a script of an unchanged PermutoSDF: python -m rayfeed.permuto STORE SCRIPT ..."""

import argparse
import sys
from pathlib import Path

from ..errors import Error


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m rayfeed.permuto", description="Runs one of PermutoSDF's scripts on a store."
    )
    add = parser.add_argument
    add("--budget", default="256M", help="GPU memory for the stream of rays (default 256M)")
    add("--checkpoint", type=Path, help="the folder, named after its step, to render or mesh")
    add("--views", type=int, help="render at most so many views of each split")
    add("store", type=Path, help="a store, or a folder with SCENE.rays for each scene")
    add("script", type=Path, help="such as run_custom_dataset.py")
    add("arguments", nargs=argparse.REMAINDER, help="the script's own")
    args = parser.parse_args()
    if not args.script.is_file():
        parser.error(f"{args.script} is no file; name one of PermutoSDF's scripts")
    if args.views is not None and args.views < 1:
        parser.error("--views must be 1 or more")
    return args


def main() -> None:
    args = parse_arguments()
    sys.argv = [str(args.script), *args.arguments]
    from ._launcher import Launcher  # after --help, as it imports PermutoSDF

    try:
        Launcher(args.store, args.checkpoint, args.views, args.budget).run(args.script)
    except Error as error:
        sys.exit(f"rayfeed: {error}")


if __name__ == "__main__":
    main()
