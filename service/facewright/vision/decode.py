"""From a file's bytes to upright 8-bit RGB pixels, at no more resolution than is asked for."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from facewright.defaults import MAX_BYTES
from facewright.errors import InputError, LimitError
from facewright.runtime.timing import stage
from facewright.vision.detections import Pixels

MAX_PIXELS = 80_000_000
# An ordinary JPEG can be decoded at a fraction of its size. A "200 MP" sensor has a few more.
MAX_JPEG_PIXELS = 210_000_000
MAX_SIDE = 65_535  # JPEG's own limit
Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS  # Pillow's own limit is lower
# Pillow has other readers, some of which start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")
# Bytes for each decoded pixel, at the peak: Pillow's image, and its way into an array.
_PEAK, _PEAKS = 12, {"WEBP": 20, "JPEG2000": 22, "AVIF": 16, "HEIF": 16}
_COEFFICIENTS = 6  # bytes for each pixel of a progressive JPEG, at any scale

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

    def __init__(self, data: bytes | Image.Image, name: str = "image") -> None:
        """`data` is a file, or upright pixels."""
        self.name = name
        self._data = data
        self._decoded: dict[int, Pixels] = {}
        if not (data if isinstance(data, bytes) else min(data.size)):
            raise InputError("empty_image", f"{name} is empty. Send the bytes of a photo.")
        if isinstance(data, bytes) and len(data) > MAX_BYTES:
            raise LimitError(
                "image_too_large", f"{name} is over {MAX_BYTES >> 20} MB. Send a smaller file."
            )
        with self._reading():
            header = self._open()
            self._header: Image.Image | None = header
            width, height = header.size
            self._is_jpeg = header.format in ("JPEG", "MPO")
            progressive = self._is_jpeg and "progressive" in header.info
            most = MAX_JPEG_PIXELS if self._is_jpeg and not progressive else MAX_PIXELS
            if width * height > most or max(width, height) > MAX_SIDE:
                raise Image.DecompressionBombError
            self._reductions = (8, 4, 2) if self._is_jpeg and min(width, height) >= 64 else ()
            self._finest = 1 if width * height <= MAX_PIXELS else 2
            each = _PEAKS.get(header.format or "", _PEAK) / self._finest**2
            self.peak_bytes = int(width * height * (each + progressive * _COEFFICIENTS))
            try:  # Pillow turns a TIFF upright itself
                tags = {} if header.format == "TIFF" else header.getexif()
            except SyntaxError, struct.error:  # the tags are damaged; the pixels may not be
                tags, self._header = {}, None
            orientation = tags.get(ExifTags.Base.Orientation, 1)
            self._turn = _UPRIGHT.get(orientation)
        self.width, self.height = (
            (height, width) if orientation in (5, 6, 7, 8) else (width, height)
        )

    def pixels(self, scale: float = 1.0) -> Pixels:
        """H×W×3 pixels at `scale` of full size or more; a JPEG decodes faster when reduced."""
        reduction = next((n for n in self._reductions if n * scale <= 1), self._finest)
        if reduction not in self._decoded:
            with stage("decode"), self._reading():
                image, self._header = self._header or self._open(), None
                try:
                    image = _rgb(image, reduction)
                except OSError:
                    if not (self._is_jpeg and isinstance(self._data, bytes)):
                        raise
                    image = _without_end_marker(self._data, reduction)
                if self._turn is not None:
                    image = image.transpose(self._turn)
                self._decoded[reduction] = np.asarray(image)
        return self._decoded[reduction]

    def forget(self) -> None:
        """Free the pixels now, whoever still refers to this photo."""
        self._decoded.clear()

    def _open(self) -> Image.Image:
        if not isinstance(self._data, bytes):
            return self._data
        brands = self._data[8:64] if self._data[4:8] == b"ftyp" else b""
        if not any(brand in brands for brand in _HEIC_BRANDS):
            return Image.open(io.BytesIO(self._data), formats=FORMATS)
        try:
            from pillow_heif import HeifImageFile
        except ModuleNotFoundError:
            raise InputError(
                "not_an_image",
                f"{self.name} is HEIC, which needs the heic extra: in a clone, "
                "pip install '.[heic]'. Or send it as JPEG.",
            ) from None
        return HeifImageFile(io.BytesIO(self._data))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Image.DecompressionBombError:
            raise LimitError(
                "too_many_pixels",
                f"{self.name} has over {MAX_PIXELS // 10**6} million pixels "
                f"({MAX_JPEG_PIXELS // 10**6} for a JPEG that is not progressive), or a side over "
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


def _without_end_marker(jpeg: bytes, reduction: int) -> Image.Image:
    """A JPEG that lacks only its end marker looks the same whatever stands before a new one."""
    first, second = (
        _rgb(Image.open(io.BytesIO(jpeg + filler + b"\xff\xd9")), reduction)
        for filler in (b"", bytes(range(1, 255)) * 4)
    )
    if first != second:
        raise EOFError
    return first


def _rgb(image: Image.Image, reduction: int) -> Image.Image:
    image.draft(None, (image.width // reduction, image.height // reduction))
    image.load()
    if image.mode.startswith("I") or image.mode == "F":
        # convert() clips deep greys to white. Sensors fill 10 to 16 bits, so go by the brightest.
        grey = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        white = 2 ** math.ceil(math.log2(max(float(grey.max()), 1)))
        image = Image.fromarray((grey * (256 / white)).clip(0, 255).astype(np.uint8))
    elif image.has_transparency_data:
        # What a viewer does not show must not be recognised.
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", layer.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")
