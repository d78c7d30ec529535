"""The package's description of the C library is the header's."""

import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from rayfeed import _batch, _library, _structs

HEADER = Path(__file__).resolve().parents[2] / "loader" / "include" / "rayfeed.h"
STRUCTS = [value for name, value in vars(_structs).items() if name.startswith("rf_")]
C_NUMBERS = {
    ctypes.c_float: "float",
    ctypes.c_double: "double",
    ctypes.c_int32: "int32_t",
    ctypes.c_uint32: "uint32_t",
    ctypes.c_uint64: "uint64_t",
}


def test_structs_have_the_headers_sizes_offsets_and_types():
    compiler = shutil.which(os.environ.get("CC", "cc"))
    if not compiler:
        pytest.skip("there is no C compiler")
    claims = []
    for struct in STRUCTS:
        name = struct.__name__
        claims.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, ctype in struct._fields_:
            member = f"(({name} *)0)->{field}"
            claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            claims.append(f"sizeof({member}) == {ctypes.sizeof(ctype)}")
            if ctype in C_NUMBERS:
                claims.append(f"_Generic({member}, {C_NUMBERS[ctype]}: 1, default: 0)")
    source = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    command = [compiler, "-std=c11", "-fsyntax-only", "-include", str(HEADER), "-xc", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert len(STRUCTS) > 20
    assert done.returncode == 0, done.stderr


def letter_of(declaration):
    if "*" in declaration or "[" in declaration:
        return "s" if "char" in declaration else "P"
    letters = {"void": "v", "uint32_t": "I", "uint64_t": "Q", "size_t": "N", "double": "d"}
    letters.update(dict.fromkeys(["rf_status", "rf_device", "rf_lens", "rf_layout"], "i"))
    return letters[declaration.split()[0]]


def test_functions_have_the_headers_prototypes():
    declared = {}
    pattern = r"^RF_API ([\w *]+?)(rf_\w+)\(([^)]*)\);"
    for result, name, parameters in re.findall(pattern, HEADER.read_text(), re.MULTILINE):
        given = [] if parameters == "void" else parameters.split(",")
        declared[name] = "".join(map(letter_of, [result, *given]))
    assert {name: declared[name] for name in _library.PROTOTYPES} == _library.PROTOTYPES


def test_fields_are_in_the_order_of_rf_batch():
    ours = ["size", "capacity", *_batch.FIELDS]
    assert ours == [name for name, _ in _structs.rf_batch._fields_][: len(ours)]


def test_import_needs_no_torch_starts_no_program_and_writes_no_file(run_python, small):
    code = """
        import os, sys, numpy
        def watch(event, arguments):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if writes or event in ("subprocess.Popen", "os.system", "os.mkdir"):
                print(event, arguments)
        sys.addaudithook(watch)
        import rayfeed
        for arrays in (None, "dlpack"):
            next(rayfeed.RayStream(sys.argv[1], device="cpu", arrays=arrays))
        print("torch" in sys.modules)
    """
    assert run_python(code, small.path, PYTHONDONTWRITEBYTECODE="1") == "False"
