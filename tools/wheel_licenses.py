"""Copies into an unpacked wheel the licence of every conda package whose code it holds.

wheel_licenses.py ENVIRONMENT UNPACKED_WHEEL
"""

import json
import re
import shutil
import sys
from pathlib import Path

LINKED_STATICALLY = ["libcudart_static.a"]


def licenses_by_file(environment: Path) -> dict[str, tuple[str, Path]]:
    """For the name of each file in the environment: its package, and the package's licences."""
    owners = {}
    for path in environment.glob("conda-meta/*.json"):
        record = json.loads(path.read_text(encoding="utf-8"))
        folder = Path(record["extracted_package_dir"], "info", "licenses")
        if not folder.is_dir():  # as in GCC's packages
            folder = Path(record["extracted_package_dir"], "share", "licenses")
        for file in record["files"]:
            # The compiler keeps its own copies of its runtime, but those in lib/ are bundled.
            if Path(file).name not in owners or Path(file).parent == Path("lib"):
                owners[Path(file).name] = (f"{record['name']}-{record['version']}", folder)
    return owners


def main() -> None:
    environment, wheel = map(Path, sys.argv[1:])
    (metadata,) = wheel.glob("*.dist-info")
    # auditwheel renames libpng16.so.16 to libpng16-0123abcd.so.16.
    bundled = [re.sub(r"-[0-9a-f]{8}(?=\.)", "", path.name) for path in wheel.glob("*.libs/*")]
    bundled += [path.name for path in wheel.glob("rayfeed/_bundled/lib/packimages/*")]
    owners = licenses_by_file(environment)
    for library in bundled + LINKED_STATICALLY:
        if library not in owners:
            sys.exit(f"{library} is in the wheel, but does not come from {environment}")
        package, folder = owners[library]
        shutil.copytree(folder, metadata / "licenses" / package, dirs_exist_ok=True)
    # GCC's packages hold only their exception to the GPL. The linker's has the text itself.
    _, folder = owners["x86_64-conda-linux-gnu-ld"]
    shutil.copy(folder / "COPYING3", metadata / "licenses" / owners["libstdc++.so.6"][0])


if __name__ == "__main__":
    main()
