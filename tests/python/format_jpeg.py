"""Decodes a tile's JPEG part for format_reader.py, by "The JPEG codec" in docs/format.md."""

import numpy as np

GREY, YCC_444, YCC_422, YCC_420 = range(4)
LONGEST_CODE = 7
TABLES_PER_SET = 11
STRIP_BLOCKS, STRIP_RIM_SAMPLES = 4, 64

# Where each coefficient lies in a block that goes row by row.
ZIGZAG = sorted(range(64), key=lambda i: (i % 8 + i // 8, i if (i % 8 + i // 8) % 2 else -i))

# The factors of a0 to a7 in b0 to b3. In b7 to b4, those of the odd inputs change their sign.
FIRST_HALF = np.array(
    [
        [8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260],
        [8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436],
        [8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633],
        [8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363],
    ]
)
TRANSFORM = np.r_[FIRST_HALF, FIRST_HALF[::-1] * ([1, -1] * 4)]


class Bits:
    """Reads a string of `count` bits, given as an integer, from its highest bit on."""

    def __init__(self, value, count):
        self.value, self.left = value, count

    def take(self, count):
        if count > self.left:
            raise ValueError("bad JPEG part: it reads past an end")
        self.left -= count
        return self.value >> self.left & (1 << count) - 1

    def take_padding(self, count):
        if self.take(count):
            raise ValueError("bad JPEG part: its padding is not zeros")

    def end(self, most_padding):
        if self.left > most_padding:
            raise ValueError("bad JPEG part: bits are left over")
        self.take_padding(self.left)

    def symbol(self, table):
        """The (row, column) of the next code."""
        ahead = self.value << LONGEST_CODE >> self.left & (1 << LONGEST_CODE) - 1
        length, row, column = table[ahead]
        self.take(length)
        return row, column

    def number(self, size):
        if size == 0:
            return 0
        negative, magnitude = self.take(1), 1 << size - 1 | self.take(size - 1)
        return -magnitude if negative else magnitude

    def difference(self, table):
        return self.number(self.symbol(table)[1])


def cut(count, most):
    """The sizes of the strips for this many blocks or samples."""
    return [min(most, count - first) for first in range(0, count, most)]


def blocks_along(samples):
    return (samples + 7) // 8


def read_component(bits, before):
    """Its first_dc, and its 64 quantisers in zigzag order."""
    first_dc = (bits.take(16) ^ 0x8000) - 0x8000
    if before is not None and bits.take(1):
        return first_dc, before[1]
    count, width = bits.take(6) + 1, bits.take(4) + 1
    return first_dc, [bits.take(width) for _ in range(count)] + [0] * (64 - count)


def read_strips(bits, length_bits, counts):
    """For each group, the Bits of its strips."""
    lengths = [[2 * bits.take(width) for _ in range(n)] for width, n in zip(length_bits, counts)]
    bits.take_padding(bits.left % 8)
    strips = [[Bits(bits.take(length), length) for length in group] for group in lengths]
    bits.end(7)
    return strips


def read_table(bits):
    """For each value of the next seven bits, the length, row and column of the code they start."""
    symbols = [
        (bits.take(3), row, column)
        for row in range(bits.take(4))
        for column in range(bits.take(4 if row else 7))
    ]
    bits.end(1)
    used = sorted(symbol for symbol in symbols if symbol[0])
    return [symbol for symbol in used for _ in range(1 << LONGEST_CODE - symbol[0])]


def read_blocks(bits, count, tables, dc):
    """The coefficients of a strip's blocks, in zigzag order."""
    for number in range(count):
        nonzero = bits.symbol(tables[0])[1]
        dc += bits.difference(tables[2 if number else 1])
        block, place = [dc] + [0] * 63, 0
        for i in range(nonzero):
            # 4 + floor(log2(r)) is one less than the bit length of floor(16 r).
            table = 3 + max(0, (16 * (nonzero - i) // (i + 4)).bit_length() - 1)
            size, zeros = bits.symbol(tables[table])
            if size == 0:
                zeros, size = bits.take(6), bits.take(4) + 1
            place += zeros + 1
            block[place] = bits.number(size)
        yield block
    bits.end(1)


def read_plane(strips, sizes, tables, component, width, height):
    """The [height, width] samples of a component."""
    first_dc, quantisers = component
    coded = [
        block for strip in zip(strips, sizes) for block in read_blocks(*strip, tables, first_dc)
    ]
    blocks = np.zeros((len(coded), 64), np.int64)
    blocks[:, ZIGZAG] = np.array(coded) * quantisers
    columns_done = TRANSFORM @ blocks.reshape(-1, blocks_along(width), 8, 8) + 2**10 >> 11
    samples = (columns_done @ TRANSFORM.T + 2**17 >> 18) + 128
    return samples.swapaxes(1, 2).reshape(-1, 8 * blocks_along(width))[:height, :width].clip(0, 255)


def read_rim(strips, sizes, table):
    samples = []
    for bits, count in zip(strips, sizes):
        samples += list(128 + np.cumsum([bits.difference(table) for _ in range(count)]))
        bits.end(1)
    return np.array(samples, np.int64)


def upsample(chroma, rim, sampling, smooth, width, height):
    """Cb or Cr for every pixel. `rim` is this component's half of the rim."""
    if sampling == YCC_444:
        return chroma
    c = np.pad(chroma, 1)  # so that c(i, j) is c[j + 1, i + 1]
    if smooth:
        columns, rows = np.split(rim, [2 * len(chroma)])
        c[1:-1, [0, -1]] = columns.reshape(2, -1).T
        if sampling == YCC_420:
            c[[0, -1]] = rows.reshape(2, -1)

    def near_and_far(pixel):
        return pixel // 2 + 1, pixel // 2 + 1 + smooth * (2 * (pixel % 2) - 1)

    y, x = np.ogrid[:height, :width]
    (i, i2), (j, j2) = near_and_far(x), near_and_far(y)
    if sampling == YCC_422:
        return 3 * c[y + 1, i] + c[y + 1, i2] + 1 + x % 2 >> 2
    return 9 * c[j, i] + 3 * c[j, i2] + 3 * c[j2, i] + c[j2, i2] + 8 - x % 2 >> 4


def decode_jpeg_part(data, width, height):
    """Planes 0 to 2 of a tile as [planes, height, width]: grey alone, or green, red and blue."""
    bits = Bits(int.from_bytes(data, "big"), 8 * len(data))
    sampling, smooth = bits.take(2), bits.take(1)
    length_bits = [bits.take(4) for _ in range(5)]
    cw = (width + 1) // 2 if sampling >= YCC_422 else width
    ch = (height + 1) // 2 if sampling == YCC_420 else height
    shapes = [(width, height)] + [(cw, ch)] * (0 if sampling == GREY else 2)
    components = []
    for _ in shapes:
        components.append(read_component(bits, components[-1] if components else None))

    sizes = [cut(blocks_along(w), STRIP_BLOCKS) * blocks_along(h) for w, h in shapes]
    sizes += [[]] * (3 - len(shapes))
    rim_samples = 2 * (2 * ch + (2 * (cw + 2) if sampling == YCC_420 else 0))
    sizes.append(cut(smooth * rim_samples, STRIP_RIM_SAMPLES))
    table_count = TABLES_PER_SET * (1 if sampling == GREY else 2) + smooth
    strips = read_strips(bits, length_bits, [*map(len, sizes), table_count])

    tables = [read_table(strip) for strip in strips[4]]
    luma, *chroma = (
        read_plane(strips[k], sizes[k], tables[TABLES_PER_SET if k else 0 :], components[k], *shape)
        for k, shape in enumerate(shapes)
    )
    if sampling == GREY:
        return luma[None]
    rims = np.split(read_rim(strips[3], sizes[3], tables[-1]), 2)
    u, v = (upsample(c, rim, sampling, smooth, width, height) - 128 for c, rim in zip(chroma, rims))
    offsets = np.array([-22554 * u - 46802 * v, 91881 * v, 116130 * u]) + 32768 >> 16
    return (luma + offsets).clip(0, 255)
