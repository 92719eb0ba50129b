import math

import pytest
import torch
from torch.nn import functional as F

from facewright_models.age_losses import AgeHead, InformationBound
from facewright_models.detection_losses import assign, detection_losses
from facewright_models.losses import ArcFace
from facewright_models.networks.retinaface import RetinaFace, RetinaFaceConfig
from facewright_models.training.optimisers import Muon, orthogonalise
from facewright_models.training.schedule import Training


def test_arcface_adds_the_margin_to_the_right_angle_and_skips_the_unnamed():
    loss = ArcFace(people=2, dimensions=2, scale=10, margin=0.5)
    loss.centres.data = 3 * torch.eye(2)
    embeddings = torch.tensor([[math.cos(0.3), math.sin(0.3)], [0.0, -1.0]])
    logits = 10 * torch.tensor([math.cos(0.8), math.sin(0.3)])
    expected = F.cross_entropy(logits, torch.tensor(0))
    torch.testing.assert_close(loss(embeddings, torch.tensor([0, -1])), expected)
    assert loss(embeddings, torch.tensor([-1, -1])) == 0


@pytest.fixture(scope="module")
def predicted():
    config = RetinaFaceConfig(backbone="mobilenetv3_small_050", pyramid_width=8, context_width=8)
    return RetinaFace(config)(torch.rand(2, 3, 256, 256) * 255)


def test_every_face_gets_nearby_cells_of_its_own(predicted):
    boxes = torch.tensor([[13.0, 13, 19, 19], [60, 60, 90, 100], [20, 10, 240, 250]])
    photo = torch.tensor([0, 0, 1])
    cells, won = assign(predicted, photo, boxes, ignored=torch.zeros(3, dtype=torch.bool))
    face, cell = won.nonzero()[:, 0], cells[won]
    assert set(face.tolist()) == {0, 1, 2}
    assert len(set(zip(photo[face].tolist(), cell.tolist(), strict=True))) == len(cell)
    offsets = predicted.cells[cell, :2] - boxes[face].view(-1, 2, 2).mean(1)
    assert (offsets.abs() <= 1.5 * predicted.cells[cell, 2:]).all()


def test_ignored_regions_and_unknown_landmarks_cost_nothing(predicted):
    def losses(boxes, ignored):
        landmarks = torch.full((len(boxes), 5, 2), math.nan)
        labels = torch.arange(len(boxes)), torch.tensor(boxes).view(-1, 4), landmarks
        unknown = torch.full((len(boxes),), math.nan)
        return detection_losses(predicted, *labels, unknown, torch.full((len(boxes),), ignored))

    assert sum(losses([[0.0, 0, 256, 256]] * 2, True).values()) == 0
    assert losses([], False)["score"] > 0
    some = losses([[60.0, 60, 90, 100]], False)
    assert some["box"] > 0 and some["landmarks"] == some["mask"] == 0


@pytest.mark.parametrize("shape", [(16, 64), (64, 16)])
def test_orthogonalising_evens_the_singular_values(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(torch.randn(2, *shape) * torch.rand(shape[1])))
    assert values.min() > 0.6 and values.max() < 1.25


@pytest.mark.parametrize("gradient", [torch.randn, torch.zeros])
def test_muon_holds_the_norm_even_without_a_gradient(gradient):
    weight = torch.nn.Parameter(torch.randn(16, 16, 3, 3))
    before, weight.grad = weight.detach().clone(), gradient(weight.shape)
    Muon([weight], 0.02, torch.float32).step()
    torch.testing.assert_close(weight.norm(), before.norm())
    moved = ((weight - before).norm() / before.norm()).item()
    assert moved == pytest.approx(0.02 * (gradient is torch.randn), abs=1e-3)


def test_schedules():
    linear = Training(minutes=10, steps=100, warmup_steps=10, decay_share=0.8)
    assert (linear.progress(10, 300, 7), linear.progress(90, 300, 7)) == (0.5, 0.9)
    assert [linear.rate_factor(*at) for at in [(0, 0), (20, 0.2), (60, 0.6)]] == [0.1, 1, 0.5]
    assert Training(epochs=3, milestones=(0.3, 0.6)).rate_factor(99, 0.7) == pytest.approx(0.01)


def test_the_nearest_sub_centre_speaks_for_its_person():
    several, one = ArcFace(2, 4, 10, 0.3, sub_centres=2), ArcFace(2, 4, 10, 0.3)
    several.centres.data, one.centres.data = torch.eye(4), torch.eye(4)[[1, 2]]
    embedding = torch.nn.functional.normalize(torch.tensor([[0.1, 0.8, 0.5, 0.2]]))
    torch.testing.assert_close(*(loss(embedding, torch.tensor([0])) for loss in (several, one)))


@pytest.mark.parametrize("correlation", [0, 0.5, 0.8])
def test_the_bound_on_gaussians_of_known_information(correlation):
    def pairs(count):
        x = torch.randn(count, 4)
        return x, correlation * x + math.sqrt(1 - correlation**2) * torch.randn(count, 4)

    torch.manual_seed(0)
    bound = InformationBound(4, 4, hidden=32)
    for step in range(600):
        bound.fit(*pairs(512), steps=1, rate=5e-3 * (1 - step / 600))
    estimate = bound(*pairs(20_000)).item()
    assert estimate > -2 * math.log(1 - correlation**2) - 0.01  # the information itself
    # With the true conditional, the bound is r² / (1 - r²) for each dimension.
    assert estimate == pytest.approx(4 * correlation**2 / (1 - correlation**2), rel=0.08, abs=0.02)
    assert not any(weight.requires_grad for weight in bound.parameters())


def test_ages_fall_into_the_paper_s_groups_and_unknown_ones_cost_nothing():
    head, parts = AgeHead(4, 4), torch.randn(5, 4)
    vectors, loss = head(parts, torch.tensor([12, 13, 65, 66, math.nan]))
    groups = torch.tensor([0, 1, 6, 7])
    torch.testing.assert_close(
        loss, torch.nn.functional.cross_entropy(head.groups(vectors[:4]), groups)
    )
    assert head(parts, torch.full((5,), math.nan))[1] == 0
