import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from scipy.io import savemat

from facewright.errors import InputError
from facewright.vision.align import ARCFACE_TEMPLATE
from facewright.vision.detections import Detections
from facewright_models.data.ages import age_band, parse_age, read_column
from facewright_models.data.annotations import read_voc, read_wider
from facewright_models.data.collage import Collages
from facewright_models.data.masks import draw_mask
from facewright_models.data.scenes import SceneSet, SceneSource, merge_labels
from facewright_models.data.sources import PeopleSource, Source
from facewright_models.data.splits import Splitting, split_faces
from facewright_models.data.teachers import TeacherEmbedder
from facewright_models.tasks.task import Draw


def test_names_from_each_layout(tmp_path):
    for name in ["set/Ann Lee/7_a.JPG", "set/8_b.png", "set/.hidden/9_c.jpg", "set/notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "list.txt").write_text("\ufefffile label\r\n\r\n8_b.png Bo Li\r\n", "utf-8")

    def names(**layout):
        return [
            name for _, name in PeopleSource(name="s", path="set", **layout).named_photos(tmp_path)
        ]

    assert names() == ["", "s/Ann Lee"]
    assert names(person="prefix") == ["s/8", "s/7"]
    assert names(person="list", labels="list.txt") == ["s/Bo Li", ""]


def test_no_held_out_or_test_person_is_trained_on():
    random = np.random.default_rng(0)
    people = random.normal(size=(60, 512))
    who = np.arange(60).repeat(5)
    vectors = people[who] + 0.4 * random.normal(size=(300, 512))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    # Each person has two photos in each of two sets, and an unnamed one. Families are pairs.
    layouts = [lambda p: f"a/{p // 2}/{p}"] * 2 + [lambda p: f"b/{p}"] * 2 + [lambda _: ""]
    names = np.array([layouts[row % 5](p) for row, p in enumerate(who)])
    tested = people[:1] / np.linalg.norm(people[0])
    config = Splitting(selection=0.2, calibration=0.2)
    split = split_faces(config, names, np.ones(300, bool), vectors, tested)["split"]
    assert set(split[who == 0]) == {"dropped"}
    families = [set(who[split == name] // 2) for name in ("train", "selection", "calibration")]
    assert all(families) and sum(map(len, families)) == len(set.union(*families)) == 30


def test_annotation_formats_agree(tmp_path):
    (tmp_path / "gt.txt").write_text(
        "0--A/x.jpg\r\n1\r\n1 2 30 40 0 0 0 0 0 0 \r\n\r\n0--A/y.jpg\r\n0\r\n"
    )
    edges = "<xmin>1</xmin><ymin>2</ymin><xmax>31</xmax><ymax>42</ymax>"
    (tmp_path / "x.xml").write_text(
        f"<annotation><object><bndbox>{edges}</bndbox></object></annotation>"
    )

    def cell(value):
        wrapped = np.empty((1, 1), object)
        wrapped[0, 0] = value
        return wrapped

    boxes = cell(cell(np.array([[1, 2, 30, 40]])))
    savemat(tmp_path / "gt.mat", {"file_list": cell(cell("x")), "face_bbx_list": boxes})
    for read in (
        read_wider(tmp_path / "gt.txt"),
        read_wider(tmp_path / "gt.mat"),
        {name: faces.boxes for name, faces in read_voc(tmp_path, {}).items()},
    ):
        assert read["x"].tolist() == [[1, 2, 31, 42]]
    assert read_wider(tmp_path / "gt.txt")["y"].shape == (0, 4)


def test_annotated_boxes_take_the_teacher_s_landmarks():
    annotated = np.array([[0.0, 0, 10, 10], [50, 50, 60, 60]])
    boxes = np.array([[1.0, 1, 11, 11], [90, 90, 99, 99]])
    seen = Detections.of(boxes, np.array([0.9, 0.9]), np.ones((2, 5, 2)))
    merged = merge_labels(
        SceneSource(name="s", path="."), Detections.of(annotated, np.ones(2)), seen
    )
    assert merged.boxes.tolist() == [*annotated.tolist(), [90, 90, 99, 99]]
    assert merged.scores.tolist() == [1, 1, 0]
    assert np.isnan(merged.landmarks[:2, 0, 0]).tolist() == [False, True]


def test_labels_follow_the_pixels_through_a_collage():
    pixels = np.zeros((200, 200, 3), np.uint8)
    pixels[70:100, 65:135] = 255  # a bar across both eyes
    points = np.array([[[80.0, 85], [120, 85], [100, 110], [85, 130], [115, 130]]])
    face = Detections.of(np.array([[55.0, 50, 145, 150]]), np.ones(1), points)
    extents = np.array([[0, 200, 200, 0, 1]] * 3)
    roles = np.array(["scene", "portrait", "background"])
    collages = Collages(
        SceneSet(pixels.ravel(), extents, roles, np.ones(3, int), face), 128, 0, 0.08
    )
    hits, upright = [], []
    for seed in range(100):
        square, faces = collages.make(0, np.random.default_rng(seed))
        for left, right, _, mouth, _ in faces[faces.scores > 0].landmarks:
            across, down = right - left, mouth - left
            assert across[0] * down[1] > across[1] * down[0]  # turned, but never mirrored
            upright.append(down[1] > abs(down[0]) / 2)
            eye, lip = (
                square[tuple(p[::-1].astype(int).clip(0, 127))].mean() for p in (left, mouth)
            )
            hits.append(eye > lip + 50)
    assert len(hits) > 60 and np.mean(hits) > 0.9  # some are covered on purpose
    assert 0.8 < np.mean(upright) < 1


def test_an_epoch_shows_each_row_once():
    drawn = np.concatenate([Draw(0, number, 4).rows(np.arange(10)) for number in range(5)])
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
    assert drawn[:10].tolist() != drawn[10:].tolist()


def test_a_teacher_with_prelu_keeps_its_answers(tmp_path):
    model = parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 17]>
        teacher (float[1, 3, 112, 112] x) => (float[1, 3] y) {
            bent = PRelu(x, slope)
            pooled = GlobalAveragePool(bent)
            y = Flatten(pooled)
        }""")
    slopes = np.array([-0.5, 0.2, 1.5], np.float32)
    model.graph.initializer.append(numpy_helper.from_array(slopes[:, None, None], "slope"))
    onnx.save(model, tmp_path / "teacher.onnx")
    crop = np.random.default_rng(0).integers(256, size=(112, 112, 3), dtype=np.uint8)
    x = crop / 127.5 - 1
    expected = np.where(x < 0, slopes * x, x).mean((0, 1))
    vector = TeacherEmbedder(tmp_path / "teacher.onnx")(crop)
    assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-4)


def test_two_shares_of_a_set_are_apart_and_make_the_whole(tmp_path):
    for number in range(40):
        (tmp_path / f"{number}.jpg").touch()
    low, high = (Source(name="s", path=".", share=s).photos(tmp_path) for s in [(0, 0.5), (0.5, 1)])
    assert low and high and sorted(low + high) == sorted(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "years"),
    [("34", 34), ("3-9", 6), ("03-Sep", 6), ("Oct-19", 14.5), ("more than 70", 70), ("0.5", 0.5)],
)
def test_ages_as_spreadsheets_save_them(text, years):
    assert parse_age(text) == years


def test_a_table_of_ages(tmp_path):
    (tmp_path / "ages.csv").write_text(
        "\ufeffFile, Age\r\n\r\nval/1.jpg,20-29\r\n2.jpg,\r\n", "utf-8"
    )
    ages = read_column(tmp_path / "ages.csv", "age")
    assert parse_age(ages["1.jpg"]) == 24.5 and np.isnan(parse_age(ages["2.jpg"]))
    assert [age_band(text) for text in ("03-Sep", "Oct-19", "over 70")] == [
        "3-9",
        "10-19",
        "over 70",
    ]
    (tmp_path / "ages.csv").write_text("file;age\n1.jpg;4\n")
    with pytest.raises(InputError, match="commas"):
        read_column(tmp_path / "ages.csv", "age")


def test_voc_classes_say_who_wears_a_mask(tmp_path):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    objects = "".join(
        f"<object><name>{name}</name>{box}</object>" for name in ("on", "off", "chin")
    )
    (tmp_path / "x.xml").write_text(f"<annotation>{objects}</annotation>")
    masked = read_voc(tmp_path, {"on": True, "off": False})["x"].masked
    np.testing.assert_array_equal(masked, [1, 0, np.nan])


@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_drawn_masks_vary_and_cover_the_mouth_but_not_the_eyes(quarter_turns):
    bare, points = np.full((112, 112, 3), (255, 0, 255), np.uint8), ARCFACE_TEMPLATE * 112
    points = np.column_stack([112 - points[:, 1], points[:, 0]]) if quarter_turns else points
    masked = np.stack([draw_mask(bare, points, np.random.default_rng(n)) for n in range(50)])
    x, y = points.astype(int).T
    covered = (masked[:, y, x] != bare[0, 0]).any(2).mean(0)
    assert covered[:2].max() < 0.05 and covered[2] > 0.85 and covered[3:].min() == 1
    assert masked[:, y[3], x[3]].std(0).min() > 30
    assert (draw_mask(bare, points + 500, np.random.default_rng(0)) == bare).all()
