"""From a file's bytes to upright 8-bit RGB pixels, at no more resolution than is asked for."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from facewright.errors import InputError, LimitError
from facewright.runtime.timing import stage
from facewright.vision.detections import Pixels

MAX_BYTES = 50 * 2**20
MAX_PIXELS = 80_000_000
MAX_SIDE = 65_535  # JPEG's own limit
# Pillow has other readers, some of which start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Photo:
    """An image whose header has passed the limits. Pixels are decoded when first wanted."""

    def __init__(self, data: bytes, name: str = "image") -> None:
        self.name = name
        self._data = data
        self._decoded: dict[int, Pixels] = {}
        if not data:
            raise InputError("empty_image", f"{name} is empty. Send the bytes of a photo.")
        if len(data) > MAX_BYTES:
            raise LimitError(
                "image_too_large", f"{name} is over {MAX_BYTES >> 20} MB. Send a smaller file."
            )
        with self._reading():
            self._header: Image.Image | None = self._open()
            width, height = self._header.size
            if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
                raise Image.DecompressionBombError
            scalable = self._header.format in ("JPEG", "MPO") and min(width, height) >= 64
            self._reductions = (8, 4, 2) if scalable else ()
            try:  # Pillow turns a TIFF upright itself
                tags = {} if self._header.format == "TIFF" else self._header.getexif()
            except SyntaxError, struct.error:  # the tags are damaged; the pixels may not be
                tags, self._header = {}, None
            orientation = tags.get(ExifTags.Base.Orientation, 1)
            self._turn = _UPRIGHT.get(orientation)
        self.width, self.height = (
            (height, width) if orientation in (5, 6, 7, 8) else (width, height)
        )

    def pixels(self, scale: float = 1.0) -> Pixels:
        """H×W×3 pixels at `scale` of full size or more; a JPEG decodes faster when reduced."""
        reduction = next((n for n in self._reductions if n * scale <= 1), 1)
        if reduction not in self._decoded:
            with stage("decode"), self._reading():
                image, self._header = self._header or self._open(), None
                image.draft(None, (image.width // reduction, image.height // reduction))
                image = _rgb(image)
                upright = image if self._turn is None else image.transpose(self._turn)
                self._decoded[reduction] = np.asarray(upright)
        return self._decoded[reduction]

    def _open(self) -> Image.Image:
        return Image.open(io.BytesIO(self._data), formats=FORMATS)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Image.DecompressionBombError:
            raise LimitError(
                "too_many_pixels",
                f"{self.name} has over {MAX_PIXELS // 10**6} million pixels, or a side over "
                f"{MAX_SIDE:,}. Scale it down.",
            ) from None
        except UnidentifiedImageError:
            raise InputError(
                "not_an_image",
                f"{self.name} is not an image in a supported format, or its header is damaged. "
                f"Send one of {', '.join(FORMATS)}.",
            ) from None
        except Exception as error:  # Pillow's readers raise many types on damaged files
            raise InputError(
                "damaged_image", f"{self.name} is cut short or damaged. Send the whole file again."
            ) from error


def _rgb(image: Image.Image) -> Image.Image:
    image.load()
    if image.mode.startswith("I") or image.mode == "F":
        # convert() clips deep greys to white. Sensors fill 10 to 16 bits, so go by the brightest.
        grey = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        white = 2 ** math.ceil(math.log2(max(float(grey.max()), 1)))
        image = Image.fromarray((grey * (256 / white)).clip(0, 255).astype(np.uint8))
    elif image.has_transparency_data:
        # What a viewer does not show must not be recognised.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
