import math

import pytest
import torch
from torch.nn import functional as F

from facewright_models.config import CONFIGS, read_config
from facewright_models.networks.dst2t import Msadm
from facewright_models.networks.gsan import GraphStructureAttention, row_adjacency
from facewright_models.networks.retinaface import ContextBlock, EfficientChannelAttention
from facewright_models.networks.swin_cbam import Cbam
from facewright_models.tasks.recipes import parse_recipe

NAMES = [path.relative_to(CONFIGS).with_suffix("").as_posix() for path in CONFIGS.rglob("*.toml")]
RECIPES = sorted(name for name in NAMES if "task" in read_config(name))


def build(name, *overrides):
    return parse_recipe(read_config(name, overrides)).build_network()


def randomised(block):
    torch.manual_seed(0)
    for parameter in block.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return block


def count(network, kind):
    return sum(isinstance(module, kind) for module in network.modules())


@pytest.mark.parametrize("name", RECIPES)
def test_every_config_runs_and_every_parameter_is_used(name):
    recipe = parse_recipe(read_config(name))
    network, side = recipe.build_network(), recipe.input_size or 64
    output = network(torch.rand(2, 3, side, side) * 255)
    parts = output[:4] if recipe.task == "detector" else [output]
    cells = 8**2 + 4**2 + 2**2
    assert [part.shape for part in parts] == {
        "detector": [(2, cells), (2, cells, 4), (2, cells, 5, 2), (2, cells)],
        "expression": [(2, 7)],
    }.get(recipe.task, [(2, 512)])
    sum(part.sum() for part in parts).backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


@pytest.mark.parametrize("name", [name for name in RECIPES if name.startswith("ablations/")])
def test_an_ablation_changes_its_recipe_and_keeps_its_budget(name):
    ablation = parse_recipe(read_config(name))
    original = parse_recipe(read_config(ablation.task))
    assert ablation != original and ablation.training == original.training


def test_the_paper_s_expression_network_has_its_size():
    weights = sum(weight.numel() for weight in build("expression-paper").parameters())
    assert weights == pytest.approx(48.8e6, rel=0.005)


@pytest.mark.parametrize(
    ("name", "switch", "kind", "blocks"),
    [
        ("detector", "network.eca=false", EfficientChannelAttention, 3),
        ("embedder", "network.attention_stages=[]", GraphStructureAttention, 9),
        ("expression", "network.cbam_stages=[]", Cbam, 1),
        ("cross-age", "network.msadm=false", Msadm, 1),
    ],
)
def test_each_paper_s_contribution_has_a_switch(name, switch, kind, blocks):
    assert (count(build(name), kind), count(build(name, switch), kind)) == (blocks, 0)


def test_cbam_sits_in_the_third_stage_s_patch_merging():
    network = build("expression")
    assert count(network.stages[2][0], Cbam) == 1
    assert type(network.stages[2][0]).__name__ == "PatchMerging"


@pytest.mark.parametrize(("channels", "kernel"), [(24, 3), (96, 3), (160, 5), (960, 5)])
def test_eca_against_its_formula(channels, kernel):
    block, x = randomised(EfficientChannelAttention(channels)), torch.randn(2, channels, 3, 4)
    neighbours = F.pad(x.mean((2, 3)), (kernel // 2,) * 2).unfold(1, kernel, 1)
    gate = (neighbours @ block.conv.weight.flatten()).sigmoid()
    torch.testing.assert_close(block(x), x * gate[..., None, None])


def test_ssh_branches_see_three_five_and_seven_pixels():
    block, x = ContextBlock(4, 16).eval(), torch.zeros(1, 4, 9, 9)
    for weight in block.parameters():
        torch.nn.init.constant_(weight, 0.1 * (weight.ndim > 1) or 1)
    before = block(x)
    x[..., 4, 4] = 1
    reach = ((block(x) - before)[0, :, 4] > 1e-4).sum(1)
    assert reach.tolist() == [3] * 8 + [5] * 4 + [7] * 4


def test_adjacency_is_normalised_inverse_distance():
    weights = torch.tensor([[1, 1, 0.5], [1, 1, 1], [0.5, 1, 1]])
    degrees = [2.5, 3, 2.5]
    expected = weights / torch.tensor([[math.sqrt(a * b) for a in degrees] for b in degrees])
    torch.testing.assert_close(row_adjacency(3), expected)


def test_graph_attention_against_its_formula():
    block, x = randomised(GraphStructureAttention(16, rows=5)), torch.randn(1, 16, 5, 3)
    (first, second), adjacency = block.layers, row_adjacency(5)
    hidden = (adjacency @ block.norm(x[0].mean(2).T) @ first.weight.T + first.bias).relu()
    gate = 2 * (adjacency @ hidden @ second.weight.T + second.bias).sigmoid()
    torch.testing.assert_close(block(x), x * gate.T[None, :, :, None])


def test_cbam_against_its_formula():
    block, x = randomised(Cbam(32)), torch.randn(2, 32, 6, 6)
    pools = (F.adaptive_avg_pool2d, F.adaptive_max_pool2d)
    y = x * 2 * sum(block.mlp(pool(x, 1).flatten(1)) for pool in pools).sigmoid()[..., None, None]
    y = y * 2 * block.spatial(torch.cat([y.mean(1, True), y.amax(1, True)], 1)).sigmoid()
    torch.testing.assert_close(block(x.permute(0, 2, 3, 1)), y.permute(0, 2, 3, 1))


def test_new_blocks_start_as_the_identity():
    x = torch.randn(2, 32, 32, 32)
    assert torch.equal(Cbam(32)(x), x)
    assert torch.equal(GraphStructureAttention(32, rows=32)(x), x)


def test_pvtface_has_the_paper_s_stages():
    network = build("masked-paper")
    features, shapes = network.tokeniser(torch.zeros(2, 3, 112, 112)), []
    for stage in network.stages:
        features, token = stage(features)
        shapes.append((features[0, 0].numel(), token.shape[1]))
    assert shapes == [(196, 64), (49, 128), (16, 320), (4, 512)]
    assert network.head[0].weight.shape == (512, 4 * 512)


@pytest.mark.parametrize(("fusion", "stages"), [("concatenate", 4), ("add", 4), ("last", 1)])
def test_fusion_takes_a_class_token_from_each_stage(fusion, stages):
    network = build("masked", f"network.fusion='{fusion}'", "network.reductions=[2, 2, 1, 1]")
    network(torch.rand(2, 3, 112, 112) * 255)[:, 0].sum().backward()
    assert sum(widen.weight.grad.abs().sum() > 0 for widen in network.widen) == stages
    assert network.stages[0].layers[0].attn.reduce.weight.grad.abs().sum() > 0


def test_the_separable_tokeniser_is_the_lighter_one():
    def weights(*overrides):
        shrink = build("cross-age-paper", *overrides).tokeniser[-1].shrink
        return sum(weight.numel() for weight in shrink.parameters() if weight.ndim == 4)

    assert (weights(), weights("network.separable=false")) == (64 * 9 + 64 * 384, 64 * 9 * 384)


def test_msadm_against_its_formula():
    block, x = randomised(Msadm(8, (3, 5))), torch.randn(2, 8, 7, 7)
    alpha, (first, second, _) = block.alpha.sigmoid(), block.channel
    pooled = alpha * F.avg_pool2d(x, 7) + (1 - alpha) * F.max_pool2d(x, 7)
    y = x * second(first(pooled.view(2, 1, 8))).sigmoid().view(2, 8, 1, 1)
    local = block.local(y)
    spatial = block.mix(local + block.strips[0](local) + block.strips[1](local)).sigmoid()
    torch.testing.assert_close(block(x), y * spatial)


def test_the_identity_part_is_the_map_less_the_age_part():
    network, seen = build("cross-age").eval(), {}
    network.msadm.register_forward_hook(lambda _, x, age: seen.update(whole=x[0], age=age))
    network.head.register_forward_pre_hook(lambda _, x: seen.update(identity=x[0]))
    network(torch.rand(1, 3, 112, 112) * 255)
    torch.testing.assert_close(seen["identity"] + seen["age"], seen["whole"])
