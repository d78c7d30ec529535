"""Runs a script of an unchanged trainer: python -m rayfeed.inria train.py -s SCENE ..."""

import importlib
import os
import runpy
import sys

from . import streamed


def main() -> None:
    if len(sys.argv) < 2 or not os.path.isfile(sys.argv[1]):
        sys.exit("usage: python -m rayfeed.inria SCRIPT [ARGUMENT...], where SCRIPT is as train.py")
    del sys.argv[0]
    sys.path.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
    streamed(importlib.import_module("scene").Scene)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
