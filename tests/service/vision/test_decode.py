import struct
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps

from facewright.defaults import MAX_BYTES
from facewright.errors import InputError
from facewright.vision.budget import Budget
from facewright.vision.decode import Photo
from portraits import encode, photo, picture, pixel_bomb

# What a camera stores under each tag, given the upright picture.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def distance(data, image):
    decoded = Photo(data)
    assert (decoded.width, decoded.height) == image.size
    return np.abs(decoded.pixels().astype(int) - np.asarray(image.convert("RGB"))).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("tag", STORED)
def test_every_orientation_comes_out_upright(tag, format):
    upright, exif = picture("hopper").resize((128, 150)), Image.Exif()
    exif[0x0112] = tag
    assert distance(encode(upright.transpose(STORED[tag]), format, exif=exif), upright) < 6


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("CMYK", "JPEG", {}),
        ("L", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("P", "PNG", {}),
        ("RGBA", "PNG", {}),
        ("LA", "PNG", {}),
        ("P", "GIF", {}),
        ("RGB", "BMP", {}),
        ("RGB", "JPEG2000", {}),
    ],
)
def test_colour_modes_and_formats(mode, format, options):
    image = picture("hopper").convert(mode)
    assert distance(encode(image, format, **options), image) < 3


@pytest.mark.parametrize("gain", [257, 16])
def test_deep_greys_keep_their_tones(gain):
    grey = ImageOps.grayscale(picture("hopper"))
    assert distance(encode(Image.fromarray(np.asarray(grey, np.uint16) * gain), "PNG"), grey) < 1


def test_transparent_pixels_are_not_seen():
    hidden = picture("hopper")
    hidden.putalpha(0)
    assert Photo(encode(hidden, "PNG")).pixels().min() == 255


def test_a_damaged_exif_block_does_not_spoil_the_photo():
    image = picture("hopper")
    with warnings.catch_warnings(action="ignore"):
        for format in ("JPEG", "PNG", "WEBP"):
            assert distance(encode(image, format, exif=b"Exif\0\0nonsense"), image) < 6


def test_a_jpeg_is_decoded_no_finer_than_asked():
    large = Photo(encode(picture("hopper").resize((2048, 2400))))
    widths = [large.pixels(scale).shape[1] for scale in (0.1, 0.25, 0.3, 1, 4, 0.1)]
    assert widths == [256, 512, 1024, 2048, 2048, 256]


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: b"", "empty_image"),
        (lambda: b"name,age\n", "not_an_image"),
        (lambda: b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not_an_image"),
        (lambda: photo("hopper")[:20_000], "damaged_image"),
        (lambda: encode(picture("hopper"), "PNG")[:50_000], "damaged_image"),
        (lambda: pixel_bomb(10_000, 9_000), "too_many_pixels"),
        (lambda: pixel_bomb(60_000, 60_000), "too_many_pixels"),
        (lambda: pixel_bomb(1_000_000, 1), "too_many_pixels"),
        (lambda: bytes(MAX_BYTES + 1), "image_too_large"),
    ],
)
def test_refusals_name_the_cause_and_the_photo(make, code):
    with pytest.raises(InputError, match="image_b") as refusal:
        Photo(make(), "image_b").pixels()
    assert refusal.value.code == code


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_lacks_more_than_its_end_marker_is_refused(progressive):
    with pytest.raises(InputError, match="cut short"):
        Photo(encode(picture("hopper"), progressive=progressive)[:-3000]).pixels()


def test_only_an_ordinary_jpeg_may_have_200_million_pixels():
    ordinary, progressive = (
        encode(Image.new("L", (64, 48)), progressive=kind).replace(
            struct.pack(">HH", 48, 64), struct.pack(">HH", 12_288, 16_384)
        )
        for kind in (False, True)
    )
    assert Photo(ordinary).width == 16_384
    with pytest.raises(InputError, match="80 million"):
        Photo(progressive)


def test_photos_wait_for_room_in_the_budget():
    budget, held, peaks = Budget(100), [], []

    def decode(size):
        with budget.holding(size):
            held.append(size)
            peaks.append(list(held))
            time.sleep(0.01)
            held.remove(size)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(decode, [40, 40, 500, 40, 60, 10] * 4))
    assert all(sum(sizes) <= 100 or sizes == [500] for sizes in peaks) and len(peaks) == 24
