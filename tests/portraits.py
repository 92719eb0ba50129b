"""The example portraits, and photos made from them."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from facewright_models.data.masks import draw_mask

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
NAMES = ["obama-1", "obama-2", "biden", "collins", "hopper"]


def photo(name):
    return (EXAMPLES / f"{name}.jpg").read_bytes()


def picture(name):
    return Image.open(EXAMPLES / f"{name}.jpg").convert("RGB")


def encode(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **({"quality": 95} if format == "JPEG" else {}) | options)
    return file.getvalue()


def masked(engine, name, seed=0):
    landmarks = np.array(engine.detect(photo(name)).faces[0].landmarks)
    pixels = draw_mask(np.asarray(picture(name)), landmarks, np.random.default_rng(seed))
    return Image.fromarray(pixels)


def side_by_side(*images):
    canvas = Image.new("RGB", (sum(i.width for i in images), max(i.height for i in images)))
    left = 0
    for image in images:
        canvas.paste(image, (left, 0))
        left += image.width
    return canvas


def blank():
    return encode(Image.new("RGB", (320, 240), "skyblue"))


def pixel_bomb(width, height):
    """A small PNG whose header claims the size."""
    data = bytearray(encode(Image.new("1", (8, 8)), "PNG"))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)
