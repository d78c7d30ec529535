"""Finds the compiled library and programs, and starts the programs from the command line."""

from __future__ import annotations

import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn

from . import __path__ as package_folders


def _compiled_file(relative: str) -> Path:
    # After `pip install --editable`, the package is in two folders.
    for folder in package_folders:
        root, remedy = Path(folder, "_bundled"), "reinstall rayfeed"
        if root.is_dir():
            break
    else:
        checkout = Path(__file__).resolve().parents[2]
        root = Path(os.environ.get("RAYFEED_BUILD") or checkout / "build").resolve()
        remedy = "build rayfeed with CMake, and set RAYFEED_BUILD to the build folder"
    path = root / relative
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist: {remedy}")
    return path


def library_path() -> Path:
    """The shared library: the package's own or, in a checkout, the one in $RAYFEED_BUILD."""
    return _compiled_file("lib/librayfeed.so.0")


def dlpack_exporter_path() -> Path:
    return _compiled_file("lib/librayfeed_dlpack.so")


def program_path(name: str) -> Path:
    """A program such as "packimages", from the same build as the library."""
    return _compiled_file(f"bin/{name}")


def _become(name: str) -> NoReturn:
    # Python ignores these, and a program would inherit that: `rayfeed info | head` needs SIGPIPE.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program_path(name), [name, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"{name}: {error}")


packimages = partial(_become, "packimages")
rayfeed = partial(_become, "rayfeed")
rayfeed_bench = partial(_become, "rayfeed-bench")
rayfeed_train = partial(_become, "rayfeed-train")
