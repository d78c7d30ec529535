"""Writes image files of many kinds, and reads a store's planes back as arrays."""

import io
import struct
import zlib

import datasets as ds
import numpy as np
from PIL import Image


def encode(image, kind, **options):
    buffer = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def npy_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def png(pixels):
    return ds.png_bytes(np.atleast_3d(pixels))


def photo(mode="RGB"):
    return Image.fromarray(ds.noise(45, 35)).convert(mode)


def scenery(width, height, seed=0):
    """Smooth patches with a little grain, which compress about as a photograph does."""
    patches = Image.fromarray(ds.noise(width // 12 + 2, height // 12 + 2, seed=seed) // 2)
    smooth = np.asarray(patches.resize((width, height), Image.BICUBIC))
    return Image.fromarray(smooth + ds.noise(width, height, 1, seed=seed) // 16)


def jpeg(width=45, height=35, mode="RGB", seed=0, **options):
    return encode(scenery(width, height, seed).convert(mode), "JPEG", quality=90, **options)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def tiff_bytes(pixels, *, order="<", big=False, planar=False, tile=None, tags=()):
    """Deflated strips of 4 rows, or tiles, in more layouts than Pillow can write."""
    pixels = np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    rows, columns = (tile, tile) if tile else (4, width)
    if tile:
        pixels = np.pad(pixels, [(0, -height % tile), (0, -width % tile), (0, 0)])
    pixels = pixels.astype(pixels.dtype.newbyteorder(order))
    chunks = [
        zlib.compress(plane[y : y + rows, x : x + columns].tobytes())
        for plane in (np.moveaxis(pixels, 2, 0) if planar else [pixels])
        for y in range(0, height, rows)
        for x in range(0, width, columns)
    ]
    sizes = [len(chunk) for chunk in chunks]
    offsets = np.cumsum([16, *sizes[:-1]]).tolist()
    fields = {
        256: [width],
        257: [height],
        258: [8 * pixels.itemsize] * channels,
        259: [8],
        262: [2 if channels >= 3 else 1],
        277: [channels],
        284: [2 if planar else 1],
        339: [{"u": 1, "i": 2, "f": 3}[pixels.dtype.kind]] * channels,
    }
    if channels % 2 == 0:
        fields[338] = [2]
    if tile:
        fields |= {322: [tile], 323: [tile], 324: offsets, 325: sizes}
    else:
        fields |= {278: [rows], 273: offsets, 279: sizes}
    fields = {tag: values for tag, values in (fields | dict(tags)).items() if values}

    word = "Q" if big else "I"
    word_bytes = struct.calcsize(word)
    body = bytes(16) + b"".join(chunks)
    directory = struct.pack(order + ("Q" if big else "H"), len(fields))
    for tag, values in sorted(fields.items()):
        is_bytes = isinstance(values, bytes)
        value = values if is_bytes else struct.pack(f"{order}{len(values)}I", *values)
        if len(value) > word_bytes:
            body, value = body + value, struct.pack(order + word, len(body))
        kind = 1 if is_bytes else 4
        directory += struct.pack(f"{order}HH{word}{word_bytes}s", tag, kind, len(values), value)
    start = ("HHHQ", 43, 8, 0) if big else ("HI", 42)
    header = (b"II" if order == "<" else b"MM") + struct.pack(
        order + start[0], *start[1:], len(body)
    )
    return header + body[len(header) :] + directory + bytes(word_bytes)


def exr_attribute(name, kind, value):
    return f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value


def exr_zip(raw):
    """Even bytes and then odd ones, as differences. A block that does not shrink stays as it is."""
    parted = np.frombuffer(raw[::2] + raw[1::2], np.uint8)
    differences = np.concatenate([parted[:1], np.diff(parted) + np.uint8(128)])
    return min(raw, zlib.compress(differences.tobytes()), key=len)


def exr_bytes(channels, *, zipped=True, tile=None, corner=(0, 0), display=None, flags=0):
    """An OpenEXR file of named arrays of uint32, float16 or float32, in scan lines or tiles."""
    planes = [plane for _, plane in sorted(channels.items())]
    height, width = planes[0].shape
    types = ["uint32", "float16", "float32"]
    listed = b"".join(
        name.encode() + struct.pack("<xi4xii", types.index(plane.dtype.name), 1, 1)
        for name, plane in sorted(channels.items())
    )
    window = (*corner, corner[0] + width - 1, corner[1] + height - 1)
    attributes = [
        ("channels", "chlist", listed + b"\0"),
        ("compression", "compression", bytes([3 if zipped else 0])),
        ("dataWindow", "box2i", struct.pack("<4i", *window)),
        ("displayWindow", "box2i", struct.pack("<4i", *(display or window))),
        ("lineOrder", "lineOrder", b"\0"),
        ("pixelAspectRatio", "float", struct.pack("<f", 1)),
        ("screenWindowCenter", "v2f", bytes(8)),
        ("screenWindowWidth", "float", struct.pack("<f", 1)),
        *([("tiles", "tiledesc", struct.pack("<IIx", tile, tile))] if tile else []),
    ]
    header = b"v/1\x01" + struct.pack("<I", 2 | flags | (0x200 if tile else 0))
    header += b"".join(exr_attribute(*each) for each in attributes) + b"\0"
    rows, columns = (tile, tile) if tile else (16 if zipped else 1, width)
    blocks = []
    for y in range(0, height, rows):
        for x in range(0, width, columns):
            lines = range(y, min(y + rows, height))
            raw = b"".join(plane[i, x : x + columns].tobytes() for i in lines for plane in planes)
            data = exr_zip(raw) if zipped else raw
            place = (x // tile, y // tile, 0, 0) if tile else (corner[1] + y,)
            blocks.append(struct.pack(f"<{len(place) + 1}i", *place, len(data)) + data)
    offsets = np.cumsum([len(header) + 8 * len(blocks), *map(len, blocks[:-1])], dtype="<u8")
    return header + offsets.tobytes() + b"".join(blocks)


def pfm_bytes(values, *, order="<", scale=1.0, line_end="\n"):
    height, width = values.shape[:2]
    lines = ["PF" if values.ndim == 3 else "Pf", f"{width} {height}"]
    lines.append(f"{-scale if order == '<' else scale:f}")
    return (line_end.join(lines) + line_end).encode() + values[::-1].astype(order + "f4").tobytes()


def write_files(folder, contents):
    """A dataset of images that are all named .jpg, whatever they hold."""
    names = [f"{i}.jpg" for i in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        ds.write_file(folder / name, content)
    ds.write_transforms_for_files(folder, names)
    return [folder / name for name in names]


def write_with_companions(folder, view, **companions):
    """A nerfstudio dataset of one view. Each keyword is a frame's key, with its file's content."""
    for key, content in companions.items():
        ds.write_file(folder / key / "0.png", content)
    ds.write_images(folder, [view])
    frame = ds.frame_of(view, **{key: f"{key}/0.png" for key in companions})
    ds.write_json(
        folder / "transforms.json", [frame], camera_model="OPENCV", **ds.intrinsics_of(view)
    )


def planes(packer, field, *options):
    """One field of an epoch's rays, as an array for each image. Missing pixels are NaN."""
    info = packer.info()
    path = packer.scratch / "planes.npy"
    common = ("-n", info["pixel_count"], "-o", path, "--split", "all", "--device", "cpu")
    packer.run("rayfeed", "sample", packer.store, *common, "--depth", *options)
    rays = np.load(path)
    result = []
    for index, image in enumerate(info["images"]):
        own = rays[rays["image"] == index]
        result.append(np.full((image["height"], image["width"], *own[field].shape[1:]), np.nan))
        result[-1][own["y"], own["x"]] = own[field]
    return result


def kept(packer):
    """Which pixels of each image are streamed."""
    return [~np.isnan(plane) for plane in planes(packer, "x")]


def colmap_map_bytes(array):
    """As COLMAP's dense stereo saves depth and normals."""
    height, width, channels = array.shape
    return (
        f"{width}&{height}&{channels}&".encode() + array.astype("<f4").transpose(2, 0, 1).tobytes()
    )
