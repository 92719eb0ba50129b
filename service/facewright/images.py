"""The forms in which a Python caller can hand over a photo."""

import io
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps

from facewright.defaults import MAX_BYTES
from facewright.errors import InputError

# A file's bytes or path, a Pillow image, or H×W×3 RGB bytes in an array.
type Image = bytes | str | PathLike[str] | PIL.Image.Image | np.ndarray[Any, Any]


def as_picture(image: Image) -> bytes | PIL.Image.Image:
    """A file's bytes, or upright pixels."""
    if isinstance(image, np.ndarray):
        colours = image.shape[2:]
        if image.dtype != np.uint8 or image.ndim < 2 or colours not in ((), (3,), (4,)):
            raise InputError("not_an_image", "An array must be H×W×3 RGB, or H×W grey, of uint8.")
        return PIL.Image.fromarray(image)
    if isinstance(image, PIL.Image.Image):
        return PIL.ImageOps.exif_transpose(image)
    if isinstance(image, bytes):
        return image
    with Path(image).open("rb") as file:
        return file.read(MAX_BYTES + 1)  # enough to refuse a video


def as_file(image: Image) -> bytes:
    """Pixels are written without loss."""
    picture = as_picture(image)
    if isinstance(picture, bytes):
        return picture
    file = io.BytesIO()
    plain = picture.convert("RGB") if picture.mode in ("CMYK", "YCbCr", "HSV") else picture
    plain.save(file, "PNG", compress_level=1)
    return file.getvalue()


def as_many(images: Image | Iterable[Image]) -> list[Image]:
    if isinstance(images, bytes | str | PathLike | PIL.Image.Image | np.ndarray):
        return [images]
    return list(images)
