"""Masked, tiny and blurred faces, on the bundled weights."""

import pytest
from PIL import ImageFilter

from facewright.errors import InputError
from facewright.options import DetectOptions, EnrollOptions, IdentifyOptions, VerifyOptions
from portraits import NAMES, encode, masked, photo, picture


def shrunk(engine, name, face_height):
    scale = face_height / engine.detect(photo(name)).faces[0].box.height
    return encode(picture(name).resize([round(side * scale) for side in picture(name).size]))


@pytest.mark.parametrize(("seed", "name"), list(zip([0, 1, 2, 3, 5], NAMES, strict=True)))
def test_a_mask_is_seen_and_makes_the_expression_unreliable(engine, seed, name):
    """Seed 4 draws a mask under the nose, which `masked` does not promise to see."""
    (bare,) = engine.expression(photo(name)).faces
    (covered,) = engine.expression(encode(masked(engine, name, seed))).faces
    assert (bare.masked, bare.expression_reliable) == (False, True)
    assert (covered.masked, covered.expression_reliable) == (True, False)


def test_a_mask_is_seen_in_an_aligned_crop(engine):
    box = engine.detect(photo("hopper")).faces[0].box
    for image, expected in [(picture("hopper"), False), (masked(engine, "hopper"), True)]:
        crop = encode(image.crop((box.x, box.y, box.x + box.width, box.y + box.height)))
        assert engine.detect(crop, DetectOptions(aligned=True)).faces[0].masked is expected


def test_a_person_enrolled_bare_is_found_masked(engine, gallery):
    engine.enroll("Barack", photo("obama-1"), EnrollOptions(gallery=gallery))
    known, stranger = (
        engine.identify(encode(masked(engine, name)), IdentifyOptions(gallery=gallery)).faces[0]
        for name in ("obama-2", "biden")
    )
    assert (known.match.person, known.conditions, stranger.match) == ("Barack", ["masked"], None)


def test_a_face_enrolled_masked_keeps_its_stricter_threshold(engine, gallery):
    first, second = (encode(masked(engine, name)) for name in ("obama-1", "biden"))
    engine.enroll("Barack", first, EnrollOptions(gallery=gallery))
    assert engine.galleries.get_person(gallery, "Barack").faces[0].conditions == ["masked"]
    pair = engine.verify(first, second)
    named = engine.verify(second, None, VerifyOptions(gallery=gallery), person="Barack")
    found = engine.identify(second, IdentifyOptions(gallery=gallery))
    assert pair.threshold == named.threshold == found.faces[0].threshold > found.threshold
    assert pair.match is False


def test_little_detail_is_a_condition(engine):
    assert engine.embed(photo("hopper")).faces[0].conditions == []
    blurred = encode(picture("hopper").filter(ImageFilter.GaussianBlur(7)))
    for data in (shrunk(engine, "hopper", 30), blurred):
        assert "blurred" in engine.embed(data).faces[0].conditions


def test_a_face_too_poor_to_judge_gets_null_and_a_reason(engine, gallery):
    tiny = shrunk(engine, "hopper", 14)  # in a photo of 32×37 pixels
    engine.enroll("Grace", photo("hopper"), EnrollOptions(gallery=gallery))
    options = IdentifyOptions(gallery=gallery, threshold=-1)
    face = engine.identify(tiny, options).faces[0]
    assert face.match is None and "too small" in face.reason
    pair = engine.verify(photo("hopper"), tiny)
    assert pair.match is None and pair.reason.startswith("image_b: The face is too small")
    with pytest.raises(InputError, match="too small"):
        engine.enroll("Grace", tiny, EnrollOptions(gallery=gallery))
