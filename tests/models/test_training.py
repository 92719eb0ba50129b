import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from facewright.cli.main import main
from facewright.runtime.manifest import BUNDLED, locate
from facewright_models.config import read_config
from facewright_models.data.faces import FaceSet
from facewright_models.tasks.recipes import parse_recipe
from facewright_models.tasks.task import Draw
from facewright_models.training.checkpoint import Checkpoint
from facewright_models.training.weights import load_weights, read_weights
from tiny import KINDS, RECIPES, train_arguments

CPU = torch.device("cpu")


def restore(run, data):
    checkpoint = Checkpoint.load(run)
    task = parse_recipe(checkpoint.recipe).build_task(data, pretrained=False)
    task.load_state_dict(checkpoint.weights)
    return task


@pytest.mark.parametrize("name", RECIPES)
@torch.no_grad()
def test_training_lowers_the_loss(name, runs, prepared):
    trained = restore(runs / name, prepared / KINDS[name])
    fresh = parse_recipe(Checkpoint.load(runs / name).recipe).build_task(
        prepared / KINDS[name], False
    )
    batch = trained.batch(Draw(seed=99, number=0, size=32))
    before, after = (sum(task(batch).values()) for task in (fresh, trained))
    assert after < 0.8 * before


@torch.no_grad()
def test_names_alone_teach_an_embedder(runs, prepared):
    task = restore(runs / "embedder", prepared / "faces").eval()
    embeddings = task.infer(task.faces.crops[:], CPU)
    similarity, same = embeddings @ embeddings.T, task.faces.person[:, None] == task.faces.person
    assert similarity[same].min() > similarity[~same].max()


@pytest.mark.parametrize("arcface", [0, 0.1])
def test_a_teacher_teaches_with_or_without_names(arcface, prepared, tmp_path):
    shutil.copytree(prepared / "faces", tmp_path / "faces")
    label = np.unique(FaceSet.open(prepared / "faces").person, return_inverse=True)[1]
    vectors = np.eye(16, dtype=np.float16)[label]
    np.save(tmp_path / "faces/vectors.npy", vectors)
    (tmp_path / "faces/faces.json").write_text('{"space": "taught"}')
    weights = ["teacher_weight=1", f"arcface_weight={arcface}"]
    assert main(train_arguments("embedder", tmp_path, tmp_path / "run", 150, *weights)) == 0
    task = restore(tmp_path / "run", tmp_path / "faces").eval()
    with torch.no_grad():
        assert (task.infer(task.faces.crops[:], CPU) * vectors).sum(1).mean() > 0.7
    assert task.card["space"] == "taught"


@pytest.mark.parametrize("name", RECIPES)
def test_resuming_is_exact(name, prepared, tmp_path):
    assert main(train_arguments(name, prepared, tmp_path / "whole", 4)) == 0
    pieces = train_arguments(name, prepared, tmp_path / "pieces", 4)
    for step in (1, 2):
        assert main([*pieces, "--pause-after=0"]) == 0
        assert Checkpoint.load(tmp_path / "pieces").step == step
    assert main([*pieces, "--workers=1"]) == 0
    whole, resumed = (Checkpoint.load(tmp_path / run).weights for run in ("whole", "pieces"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_a_time_budget_ends_the_run(prepared, tmp_path, capsys):
    assert (
        main(train_arguments("embedder", prepared, tmp_path, 10**9, "training.minutes=0.01")) == 0
    )
    assert Checkpoint.load(tmp_path).seconds >= 0.6
    output = capsys.readouterr()
    assert "Finished" in output.out and " left" in output.err


@pytest.mark.parametrize("optimiser", ["muon", "adamw", "sgd"])
def test_each_optimiser_steps_in_mixed_precision(optimiser, prepared, tmp_path):
    overrides = [f"training.optimiser='{optimiser}'", "training.precision='bfloat16'"]
    assert main(train_arguments("embedder", prepared, tmp_path, 2, *overrides)) == 0
    assert 0 < json.loads((tmp_path / "log.jsonl").read_text())["arcface"] < 20


def test_two_processes_equal_one_with_twice_the_examples(prepared, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    # Plain SGD on a network without batch norm: the shared step must be the mean of the two own.
    overrides = [
        "training={optimiser='sgd', rate=0.1, warmup_steps=1, clip=1e9}",
        "network.drop_path=0",
    ]
    arguments = train_arguments("expression", prepared, tmp_path, 1, *overrides)
    subprocess.run([*launcher, "-m", "facewright", *arguments], check=True, timeout=300)
    checkpoint = Checkpoint.load(tmp_path)
    assert (checkpoint.step, checkpoint.examples) == (1, 16)
    torch.manual_seed(0)
    task = parse_recipe(checkpoint.recipe).build_task(prepared / "expressions", False)
    for rank in (0, 1):
        torch.manual_seed(hash((0, 0, rank)))  # as the loop seeds a step's distortions
        (task(task.batch(Draw(0, rank, 8)))["loss"] / 2).backward()
    for name, weight in task.named_parameters():
        expected = weight - 0.1 * weight.grad
        torch.testing.assert_close(checkpoint.weights[name], expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("training.rat=1", "training.rat"),
        ("training.optimiser=sgd", "text needs quotes"),
        ("network.neck=8", "started with another network"),
    ],
)
def test_a_bad_config_is_explained_and_spoils_no_run(override, words, runs, prepared, capsys):
    assert main(train_arguments("embedder", prepared, runs / "embedder", 70, override)) == 1
    assert words in capsys.readouterr().err
    assert Checkpoint.load(runs / "embedder").step == 150


@pytest.mark.parametrize(
    ("config", "name"),
    [("embedder", "standard"), *((name, name) for name in RECIPES if name != "embedder")],
)
def test_training_can_go_on_from_the_bundled_weights(config, name):
    recipe = parse_recipe(read_config(config))
    trained = parse_recipe(locate(name, None)[0].training["recipe"])
    assert repr(recipe.network).replace(".a1_in1k", "") == repr(trained.network)  # but for the tag
    network, weights = recipe.build_network(), read_weights(BUNDLED / f"{name}.onnx")
    load_weights(network, weights)
    assert all(torch.equal(weight, weights[key]) for key, weight in network.named_parameters())


def test_a_run_starts_from_an_exported_file(prepared, tmp_path):
    bundled = ["network={pyramid_width=64, context_width=64}", "training={rate=0, muon_rate=0}"]
    arguments = train_arguments("detector", prepared, tmp_path, 1, *bundled)
    assert main([*arguments, f"--init={BUNDLED / 'standard.onnx'}"]) == 1
    assert main([*arguments, f"--init={BUNDLED / 'detector.onnx'}"]) == 0
    assert Checkpoint.load(tmp_path).figures["ap_over_16px"] > 90
