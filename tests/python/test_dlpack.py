"""Handing arrays to other libraries."""

import ctypes
import gc
import struct
import weakref

import numpy as np
import pytest
import rayfeed
from known_stores import ALL_FIELDS, host

BOX = [-1, -1, -1, 1, 1, 1]


@pytest.fixture
def batch(small, device):
    with rayfeed.RayStream(small.path, 101, fields=ALL_FIELDS, device=device, arrays="dlpack") as s:
        return next(s)


def import_or_skip(name, device):
    reason = f"without {name}, left to tests/slow.sh wheel"
    return pytest.importorskip(name, reason=reason if device == "cpu" else f"no {name} for CUDA")


def test_numpy_shares_aligned_memory_for_as_long_as_it_needs(small):
    batch = next(rayfeed.RayStream(small.path, 101, device="cpu", arrays="dlpack"))
    expected, memory = batch.color.numpy(), weakref.ref(batch.color._memory)
    first, second = np.from_dlpack(batch.color), np.from_dlpack(batch.color)
    assert np.shares_memory(first, second)
    assert [np.from_dlpack(array).ctypes.data % 256 for array in batch] == [0, 0, 0]
    unused = batch.color.__dlpack__()
    del batch, first
    assert np.array_equal(second, expected)
    del second
    assert memory() is not None
    del unused
    assert memory() is None


def test_both_kinds_of_capsule(batch, device):
    assert batch.color.__dlpack_device__() == ((2, 0) if device == "cuda" else (1, 0))
    assert '"dltensor"' in repr(batch.color.__dlpack__())
    assert '"dltensor"' in repr(batch.color.__dlpack__(max_version=(0, 8)))
    assert '"dltensor_versioned"' in repr(batch.color.__dlpack__(max_version=(1, 0), copy=False))
    for refused in ({"copy": True}, {"dl_device": (2, 99)}):
        with pytest.raises(BufferError):
            batch.color.__dlpack__(**refused)
    for stream in (-1, 1, 2):
        if device == "cuda":
            assert '"dltensor"' in repr(batch.color.__dlpack__(stream=stream))
        else:
            with pytest.raises(BufferError, match="no stream"):
                batch.color.__dlpack__(stream=stream)


def words_at(address, layout):
    return struct.unpack(layout, ctypes.string_at(address, struct.calcsize(layout)))


@pytest.mark.parametrize("max_version", [None, (1, 0), (2, 3)])
def test_a_capsule_holds_what_dlpack_specifies(batch, max_version):
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    types = {"float32": (2, 32), "int32": (0, 32), "bool": (6, 8)}
    for array in batch:
        capsule = array.__dlpack__(max_version=max_version)
        gc.collect()
        tensor = pointer_in(capsule, b"dltensor_versioned" if max_version else b"dltensor")
        if max_version:
            major, minor, _, _, flags = words_at(tensor, "IIPPQ")
            assert (major, minor, flags) == (1, 0, 0)
            tensor += 32
        *facts, shape, strides, byte_offset = words_at(tensor, "PiiiBBHPPQ")
        axes, device = len(array.shape), array.__dlpack_device__()
        assert facts == [array._address, *device, axes, *types[array.dtype.name], 1]
        assert words_at(shape, f"{axes}q") == array.shape
        assert words_at(strides, f"{axes}q") == np.empty(array.shape, "u1").strides
        assert byte_offset == 0


def test_a_versioned_capsule_that_nobody_takes_frees_its_memory(small, device):
    array = next(rayfeed.RayStream(small.path, 101, device=device, arrays="dlpack")).color
    memory, capsule = weakref.ref(array._memory), array.__dlpack__(max_version=(1, 0))
    del array
    assert memory() is not None
    del capsule
    assert memory() is None


@pytest.mark.parametrize("versioned", [0, 1])
def test_the_deleter_needs_no_gil_and_may_run_after_shutdown(run_python, small, device, versioned):
    code = """
        import ctypes, sys, weakref, rayfeed
        rays = rayfeed.RayStream(sys.argv[1], device=sys.argv[2], arrays="dlpack")
        api, libc, void = ctypes.pythonapi, ctypes.CDLL(None), ctypes.c_void_p
        api.PyCapsule_GetPointer.restype = void
        major = int(sys.argv[3])
        name, deleter_offset = (b"dltensor_versioned", 16) if major else (b"dltensor", 56)
        used_name = b"used_" + name

        def consume(array):
            capsule = ctypes.py_object(array.__dlpack__(max_version=(major, 0)))
            managed = api.PyCapsule_GetPointer(capsule, name)
            api.PyCapsule_SetName(capsule, used_name)
            return void(void.from_address(managed + deleter_offset).value), void(managed)

        array = next(rays).color
        memory, arguments, thread = weakref.ref(array._memory), consume(array), void()
        del array
        print(memory() is None)
        libc.pthread_create(ctypes.byref(thread), None, *arguments)
        libc.pthread_join(thread, None)
        print(memory() is None)
        libc.__cxa_atexit(*consume(next(rays).color), None)
    """
    assert run_python(code, small.path, device, versioned).split() == ["False", "True"]


def test_torch_takes_a_batch(batch, torch, device):
    for array in batch[:-1]:  # before 2.0 it takes no bool
        tensor = torch.from_dlpack(array)
        assert (tensor.device.type, tensor.data_ptr()) == (device, array._address)
        assert np.array_equal(host(tensor), array.numpy())


def test_cupy_takes_a_batch_on_a_cuda_stream_of_its_own(large, torch, gpu):
    cupy = import_or_skip("cupy", "cuda")
    rays = rayfeed.RayStream(large.path, fields=ALL_FIELDS, device="cuda", arrays="dlpack")
    first = next(rays)  # held, since freeing it would wait for the GPU
    torch.cuda._sleep(200_000_000)  # on the default stream, so the batch is written late
    batch = next(rays)
    with cupy.cuda.Stream(non_blocking=True):
        shared = [cupy.from_dlpack(array) for array in batch]
        copies = batch._make(array.get() for array in shared)
    assert [array.data.ptr for array in shared] == [array._address for array in batch]
    assert copies.mask.dtype == first.mask.dtype == bool
    large.check_rays(copies)


def test_jax_takes_batches_and_gives_rays_and_densities(small, device):
    jax = import_or_skip("jax", device)
    where = {"device": device, "arrays": "dlpack"}
    with rayfeed.RayStream(small.path, 101, fields=ALL_FIELDS, **where) as rays:
        batch = next(rays)
    taken = jax.tree_util.tree_map(jax.dlpack.from_dlpack, batch)
    assert [x.unsafe_buffer_pointer() for x in taken] == [array._address for array in batch]
    assert {d.platform for d in taken.color.devices()} == {"gpu" if device == "cuda" else "cpu"}
    del batch
    gc.collect()
    assert taken.mask.dtype == bool
    small.check_rays(jax.tree_util.tree_map(np.asarray, taken))

    grid = rayfeed.OccupancyGrid(BOX, 8, **where)
    density = jax.jit(lambda points: (points[:, 0] > 0).astype("float32"))
    grid.update(lambda points: density(jax.dlpack.from_dlpack(points)), step=0)
    assert grid.info.occupied_cells == 256
    samples = grid.march(taken.origin, taken.direction, 0.1, positions=True)
    x = np.asarray(jax.dlpack.from_dlpack(samples.position))[:, 0]
    assert len(x) > 100
    assert x.min() > -1e-5
