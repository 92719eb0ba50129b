"""What a student sees, and what it is asked for."""

import shutil

import numpy as np
import onnx
import pytest
import torch

from facewright.errors import InputError
from facewright_models.config import read_config
from facewright_models.data.distort import invent, jitter, recolour
from facewright_models.data.faces import FaceSet
from facewright_models.data.targets import age_filter, person_means
from facewright_models.data.teachers import TeacherEmbedder
from facewright_models.networks.teacher import Teacher
from facewright_models.tasks.recipes import parse_recipe
from facewright_models.tasks.task import Draw, channels_first
from tiny import RECIPES

GRAPH = """<ir_version: 9, opset_import: ["" : 17]>
teacher (float[N,3,112,112] x) => (float[N,16] y) {
    wide = Cast<to=1>(narrow)
    kernel = Mul(wide, scale)
    a = Conv<strides=[16,16], pads=[1,1,1,1]>(x, kernel, shift)
    b = PRelu(a, slope)
    c = Conv<group=4, pads=[1,1,1,1]>(b, depthwise)
    d = BatchNormalization(c, gain, shift, shift, gain)
    e = Add(b, d)
    f = Flatten(e)
    y = Gemm<transB=1>(f, matrix)
}"""
SHAPES = {"shift": (4,), "slope": (4, 1, 1), "depthwise": (4, 1, 3, 3), "matrix": (16, 196)}


@pytest.fixture(scope="module")
def taught(prepared, tmp_path_factory):
    """The prepared faces, with a small teacher of random weights and its vectors."""
    folder = shutil.copytree(prepared / "faces", tmp_path_factory.mktemp("taught") / "faces")
    random, model = np.random.default_rng(0), onnx.parser.parse_model(GRAPH)
    weights = {name: random.normal(size=shape).astype("f4") for name, shape in SHAPES.items()}
    weights |= {"gain": np.full(4, 2, "f4"), "scale": np.array(0.01, "f4")}
    weights["narrow"] = random.integers(-99, 99, (4, 3, 3, 3), "i1")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in weights.items())
    onnx.save(model, folder / "teacher.onnx")
    teacher = TeacherEmbedder(folder / "teacher.onnx")
    np.save(folder / "vectors.npy", [teacher(crop) for crop in FaceSet.open(folder).crops])
    (folder / "faces.json").write_text('{"space": "taught"}')
    return folder


def test_pytorch_gives_the_teacher_s_own_vectors(taught):
    faces = FaceSet.open(taught)
    teacher = Teacher(faces.teacher)
    vectors = teacher(channels_first(torch.tensor(faces.crops)))
    np.testing.assert_allclose(vectors, faces.vectors, atol=1e-4)
    assert teacher.state_dict() == {}


def test_a_teacher_with_another_operator_is_refused_by_name(tmp_path):
    onnx.save(onnx.parser.parse_model(GRAPH.replace("Add(", "Max(")), tmp_path / "odd.onnx")
    with pytest.raises(InputError, match="uses Max"):
        Teacher(tmp_path / "odd.onnx")


def test_invented_faces_are_labelled_bare_and_have_no_name(taught):
    settings = ["teacher_weight=1", "invented=0.5", "masks=1", "person_pull=0", "degraded=0"]
    recipe = parse_recipe(read_config("embedder", [*RECIPES["embedder"], *settings]))
    task = recipe.build_task(taught, False)
    batch, seen = task.batch(Draw(0, 0, 8)), []
    task.teacher.register_forward_hook(lambda _, given, vectors: seen.extend([*given, vectors]))
    torch.manual_seed(0)
    _, labels = task.lesson(batch)
    torch.manual_seed(0)
    torch.testing.assert_close(seen[0], invent(channels_first(batch["bare"])))
    torch.testing.assert_close(labels["targets"], torch.cat([seen[1], batch["targets"]]))
    assert (batch["bare"] != batch["crops"][:4]).flatten(1).any(1).all()
    assert (labels["people"] < 0).tolist() == labels["years"].isnan().tolist()
    assert (labels["people"] < 0).tolist() == [True] * 4 + [False] * 4


def test_an_invented_face_lies_between_two_neighbours():
    levels = torch.arange(0.0, 200, 10).view(-1, 1, 1, 1)
    faces = invent(levels.expand(-1, 3, 32, 32))[1:]
    assert ((faces >= levels[:-1] - 0.5) & (faces <= levels[1:] + 0.5)).all()
    assert faces.std((1, 2, 3)).mean() > 0.5


def test_at_no_strength_a_crop_is_only_mirrored_or_greyed():
    torch.manual_seed(0)
    crops = 255 * torch.rand(40, 3, 16, 16)
    moved = jitter(crops, 0)
    kept, mirrored = ((moved - c).abs().amax((1, 2, 3)) < 0.01 for c in (crops, crops.flip(3)))
    assert (kept ^ mirrored).all() and 10 < kept.sum() < 30
    torch.testing.assert_close(recolour(crops, 0, grey=0), crops)
    assert recolour(crops, 1, grey=1).std(1).max() < 1e-3


def test_the_age_filter_shrinks_what_moves_with_age_and_nothing_else():
    years = np.repeat([1.0, 40.0, np.nan], 100)
    vectors = np.eye(4)[np.repeat([0, 1, 2], 100)]
    np.testing.assert_allclose(
        age_filter(vectors, years, 0.3), np.diag([0.3, 0.3, 1, 1]), atol=1e-6
    )
    np.testing.assert_array_equal(age_filter(vectors[::2], years[::2], 0.3), np.eye(4))


def test_person_means_leave_the_unnamed_at_zero():
    means = person_means(np.array([[1.0], [3], [7], [9]]), np.array([0, 0, -1, 1]))
    assert means[[0, 1, -1], 0].tolist() == [2, 9, 0]
