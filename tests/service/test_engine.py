import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageFilter

from facewright.errors import InputError
from facewright.options import DetectOptions, EnrollOptions, IdentifyOptions, VerifyOptions
from portraits import EXAMPLES, NAMES, encode, photo, picture, side_by_side


def embedding(engine, data, **options):
    return np.array(engine.embed(data, DetectOptions(**options)).faces[0].embedding)


def close_up(engine, name, margin):
    box = engine.detect(photo(name)).faces[0].box
    x, y = margin * box.width, margin * box.height
    return picture(name).crop((box.x - x, box.y - y, box.x + box.width + x, box.y + box.height + y))


def test_only_the_same_person_matches(engine):
    pairs = itertools.combinations(NAMES, 2)
    matched = [pair for pair in pairs if engine.verify(*map(photo, pair)).match]
    assert matched == [("obama-1", "obama-2")]


def test_landmarks_are_on_the_features(engine):
    (face,) = engine.detect(EXAMPLES / "collins.jpg").faces
    features = [(203, 101), (247, 104), (224, 127), (202, 141), (244, 144)]
    assert np.linalg.norm(np.subtract(face.landmarks, features), axis=1).max() < 7
    assert abs(face.pose.yaw) < 15 and abs(face.pose.roll) < 10


@pytest.mark.parametrize("name", ["obama-1", "hopper"])
@pytest.mark.parametrize("height", [64, 112, 200, 250, 480, 640, 2000])
@pytest.mark.parametrize("margin", [0.1, 0, -0.08])
def test_a_face_that_fills_the_frame_is_found_once(engine, name, height, margin):
    tight = close_up(engine, name, margin)
    data = encode(tight.resize((tight.width * height // tight.height, height)))
    found = engine.detect(data)
    (face,) = found.faces
    assert face.box.height > 0.7 * height
    assert face.box.x >= 0 and face.box.x + face.box.width <= found.width
    assert engine.verify(data, photo(name)).match


@pytest.mark.parametrize("degrees", [-30, 30])
def test_a_tilted_face_is_aligned(engine, degrees):
    tilted = encode(picture("hopper").rotate(degrees, Image.Resampling.BICUBIC))
    assert engine.detect(tilted).faces[0].pose.roll == pytest.approx(-degrees, abs=10)
    assert embedding(engine, tilted) @ embedding(engine, photo("hopper")) > 0.8


def test_a_small_face_in_a_large_photo_is_cut_at_full_detail(engine):
    canvas = Image.new("RGB", (4000, 3000), "grey")
    canvas.paste(picture("obama-1"), (2500, 1200))
    assert embedding(engine, encode(canvas)) @ embedding(engine, photo("obama-1")) > 0.85


def test_min_face_finds_what_the_default_scale_misses(engine):
    canvas = Image.new("RGB", (3200, 1000), "grey")
    canvas.paste(picture("obama-1").resize((77, 96)), (2000, 500))
    assert engine.detect(encode(canvas)).faces == []
    (face,) = engine.detect(encode(canvas), DetectOptions(min_face=12)).faces
    assert 2000 < face.box.x < 2077 and 500 <= face.box.y < 548


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (5000, 2)])
def test_slivers_have_no_faces(engine, size):
    assert engine.detect(encode(Image.new("RGB", size, "grey"))).faces == []


def test_expressions(engine):
    stern = {"neutral", "sad"}
    for name, expected in [("obama-1", {"happy"}), ("collins", {"happy"}), ("hopper", stern)]:
        face = engine.expression(photo(name)).faces[0]
        assert face.expression in expected
        assert face.expression == max(face.probabilities, key=face.probabilities.get)
        assert sum(face.probabilities.values()) == pytest.approx(1, abs=1e-4)


def test_an_aligned_crop_of_any_size_is_read_whole(engine):
    for size in [(48, 48), (300, 340)]:
        crop = encode(close_up(engine, "obama-1", 0).resize(size))
        (face,) = engine.expression(crop, DetectOptions(aligned=True)).faces
        assert (face.box.width, face.box.height, face.expression) == (*size, "happy")


def test_quality_names_the_cause(engine):
    def quality(image):
        return engine.detect(encode(image)).faces[0].quality

    good = picture("obama-1")
    assert quality(good).score > 0.8
    assert quality(good.filter(ImageFilter.GaussianBlur(5))).sharpness < 0.6
    assert quality(good.reduce(5)).size < 0.5
    assert quality(good.point(lambda value: 2 * value)).brightness < 0.7


def test_the_main_face_is_large_and_central(engine):
    small = picture("collins")
    scene = encode(side_by_side(small, picture("hopper"), small))
    assert engine.verify(scene, photo("hopper")).match
    assert engine.verify(scene, photo("hopper")).face_count_a == 3
    assert engine.verify(scene, photo("collins"), VerifyOptions(box_a="180,70,90,110")).match
    with pytest.raises(InputError, match="at that box"):
        engine.verify(scene, photo("collins"), VerifyOptions(box_a="0,400,50,50"))


def test_enrolment_does_not_guess_between_two_faces(engine, gallery):
    twins = encode(side_by_side(picture("hopper"), picture("hopper")))
    with pytest.raises(InputError, match="Two faces"):
        engine.enroll("Grace", twins, EnrollOptions(gallery=gallery))
    chosen = engine.enroll("Grace", twins, EnrollOptions(gallery=gallery, box="680,120,190,220"))
    assert chosen.enrolled[0].face.box.x > 512


def test_the_threshold_rises_with_the_gallery_and_with_caution(engine, gallery):
    def threshold(**options):
        options = IdentifyOptions(gallery=gallery, **options)
        return engine.identify(photo("collins"), options).threshold

    engine.enroll("Grace", photo("hopper"), EnrollOptions(gallery=gallery))
    pair = engine.verify(photo("hopper"), photo("collins")).threshold
    assert threshold() == pair
    engine.enroll(
        "Grace", [photo("hopper") + bytes(n) for n in range(30)], EnrollOptions(gallery=gallery)
    )
    assert pair < threshold() < threshold(false_accept_rate=1e-3)
    assert threshold(threshold=0.123) == 0.123
    strict = VerifyOptions(false_accept_rate=1e-9)
    assert engine.verify(photo("hopper"), photo("collins"), strict).extrapolated


def test_a_photo_gives_one_vector_on_every_route_and_thread(engine):
    data = encode(side_by_side(picture("hopper").resize((2048, 2400)), picture("obama-1")))
    expected = embedding(engine, data).tolist()
    assert embedding(engine, data, max_faces=1, include="expression").tolist() == expected
    together = threading.Barrier(4)

    def identify(_):
        together.wait()
        return engine.identify(data, IdentifyOptions(include=["embedding"])).faces[0].embedding

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(identify, range(4))) == [expected] * 4
