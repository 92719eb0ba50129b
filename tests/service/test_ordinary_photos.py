"""Photos as people really have them give the answer of a clean JPEG."""

import io
import sys

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from facewright.errors import InputError
from facewright.options import EnrollOptions, VerifyOptions
from portraits import encode, photo, picture, side_by_side

CLEAN = picture("obama-1")


def heic(image):
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, quality=90)
    return file.getvalue()


def pasted(size, *layers):
    canvas = Image.new("RGB", size, "gainsboro")
    for image, corner in layers:
        canvas.paste(image, corner)
    return canvas


def deep():
    return encode(Image.fromarray(np.asarray(CLEAN.convert("L"), np.uint16) * 257), "PNG")


def scaled(factor):
    return ImageOps.scale(CLEAN, factor, Image.Resampling.LANCZOS)


FORMS = {
    "progressive": lambda: encode(CLEAN, progressive=True),
    "CMYK": lambda: encode(CLEAN.convert("CMYK")),
    "grey": lambda: encode(CLEAN.convert("L")),
    "MPO": lambda: encode(CLEAN, "MPO", save_all=True, append_images=[picture("hopper")]),
    "motion photo": lambda: encode(CLEAN) + b"\0\0\0\x18ftypmp42" + photo("hopper"),
    "no end marker": lambda: encode(CLEAN)[:-2],
    "progressive, no end marker": lambda: encode(CLEAN, progressive=True)[:-2],
    "16 bits": deep,
    "palette": lambda: encode(CLEAN.quantize(), "PNG"),
    "alpha": lambda: encode(CLEAN.convert("RGBA"), "PNG"),
    **{
        name: lambda name=name: encode(CLEAN, name)
        for name in ("JPEG2000", "WEBP", "AVIF", "TIFF", "BMP", "GIF")
    },
    "HEIC": lambda: heic(CLEAN),
    "black bars": lambda: encode(ImageOps.pad(CLEAN, (1170, 2532)), "PNG"),
    "100×125": lambda: encode(CLEAN.crop((156, 10, 396, 310)).resize((100, 125))),
    "200 px in 24 MP": lambda: encode(pasted((6000, 4000), (scaled(1.1), (4100, 900)))),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_answer(engine, form):
    answer = engine.verify(FORMS[form](), photo("obama-1"))
    assert (answer.face_count_a, answer.match) == (1, True) and answer.similarity > 0.85


@pytest.mark.parametrize("name", ["obama-1", "hopper", "collins"])
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_photo_that_is_turned_with_no_tag(engine, name, degrees):
    turned = picture(name).rotate(degrees, expand=True)
    answer = engine.verify(encode(turned), photo(name))
    assert answer.face_count_a == 1 and answer.similarity > 0.9
    assert abs((answer.face_a.pose.roll - answer.face_b.pose.roll + degrees + 180) % 360 - 180) < 10


def test_without_its_extra_heic_names_it(engine, monkeypatch):
    data = heic(CLEAN)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"\[heic\]"):
        engine.detect(data)


def test_a_card_s_second_portrait_blocks_only_a_check_for_one_face(engine, gallery):
    card = encode(pasted((1010, 640), (scaled(0.6), (20, 150)), (scaled(0.36), (480, 220))))
    (stored,) = engine.enroll("Barack", card, EnrollOptions(gallery=gallery)).enrolled
    assert stored.face.box.x < 400
    for image in (card, encode(side_by_side(CLEAN, picture("collins")))):
        with pytest.raises(InputError, match="image_b holds 2 faces"):
            engine.verify(photo("obama-2"), image, VerifyOptions(single_face=True))
