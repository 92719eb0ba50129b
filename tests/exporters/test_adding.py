"""`models add`, with the bundled embedder standing in for somebody else's."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
from huggingface_hub import constants
from onnx import TensorProto, helper

from facewright.cli.main import main
from facewright.engine import Facewright
from facewright.runtime.devices import open_session
from facewright.runtime.manifest import BUNDLED, locate_own, model_files
from facewright.runtime.model import Model
from facewright.settings import Settings
from facewright_exporters import adding
from portraits import photo

COMMIT = "c0ffee" + "0" * 34


@pytest.fixture(scope="module")
def public_file():
    """As AuraFace's: planes of RGB in [-1, 1] in, vectors of any length out. One crop at a time."""
    model = onnx.load(BUNDLED / "standard.onnx")
    graph, node, value = model.graph, helper.make_node, helper.make_tensor_value_info
    for reader in graph.node:  # past the cast from bytes, which then has nothing to do
        reader.input[:] = ["floats" if name == "pixels" else name for name in reader.input]
    nodes = [
        node("Constant", [], ["half"], value_float=127.5),
        node("Mul", ["data", "half"], ["wide"]),
        node("Add", ["wide", "half"], ["planes"]),
        node("Transpose", ["planes"], ["floats"], perm=[0, 2, 3, 1]),
        *graph.node,
        node("Mul", ["embeddings", "half"], ["fc1"]),
    ]
    ends = [value("data", TensorProto.FLOAT, [1, 3, 112, 112])], [value("fc1", 1, [1, 512])]
    graph.CopyFrom(helper.make_graph(nodes, "public", *ends, graph.initializer))
    return model.SerializeToString()


@pytest.fixture
def hub(public_file, monkeypatch, tmp_path):
    """A local stand-in for Hugging Face, with one file in every repository."""

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = {"type": "file", "path": "glintr100.onnx", "size": len(public_file), "oid": "1"}
            body = json.dumps(
                {"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": file["path"]}]}
            )
            body = json.dumps([file]) if "/tree/" in self.path else body
            self.body = body.encode() if self.path.startswith("/api/") else public_file
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", "1")
            self.send_header("Content-Length", len(self.body))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}"
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
        yield
        server.shutdown()


def add(source, tmp_path, *flags):
    return main(["models", "add", str(source), f"--weights={tmp_path}/weights", *flags])


def test_a_public_embedder_is_pinned_calibrated_and_served(
    hub, public_file, prepared, few_pairs, tmp_path
):
    sha256, weights = hashlib.sha256(public_file).hexdigest(), tmp_path / "weights"
    assert (
        add("fal/AuraFace-v1", tmp_path, f"--people={prepared}/people", f"--sha256={sha256}") == 0
    )
    manifest = locate_own("standard", weights)
    assert manifest.origin == f"fal/AuraFace-v1@{COMMIT}/glintr100.onnx, SHA-256 {sha256}"
    assert (manifest.licence, manifest.batched, manifest.calibration.people) == (
        "Apache-2.0",
        False,
        4,
    )
    crop = np.load(prepared / "faces/crops.npy")[:1]
    expected = open_session(BUNDLED / "standard.onnx", "cpu", 1).run(None, {"pixels": crop})[0]
    np.testing.assert_allclose(Model("standard", weights, "cpu", 1)(crop)[0], expected, atol=1e-4)
    with Facewright(Settings(weights=weights, data_dir=tmp_path / "data")) as engine:
        assert engine.space == f"teacher-{sha256[:12]}"
        assert engine.verify(photo("obama-1"), photo("obama-2")).match


@pytest.mark.parametrize(
    ("flag", "damage", "words"),
    [
        ("--sha256=00", None, "The SHA-256 is"),
        ("", b"<html>", "not an ONNX file"),
        ("", None, "accepts"),
    ],
)
def test_a_refused_embedder_leaves_nothing(
    flag, damage, words, public_file, prepared, few_pairs, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(adding, "LEAST_ACCEPTED", 101)
    (tmp_path / "glintr100.onnx").write_bytes(damage or public_file)
    assert add(tmp_path, tmp_path, f"--people={prepared}/people", *flag.split()) == 1
    assert words in capsys.readouterr().err and not list(tmp_path.glob("weights/*"))


def test_an_exported_folder_is_added_only_if_each_model_does_its_task(tmp_path, capsys):
    assert add(BUNDLED, tmp_path) == 0
    for name in ("detector", "standard", "expression"):
        assert locate_own(name, tmp_path / "weights").sha256 == locate_own(name, BUNDLED).sha256
    shutil.copy(BUNDLED / "expression.onnx", model_files("standard", tmp_path)[0])
    changes = {"name": "standard", "task": "embedder"}
    locate_own("expression", BUNDLED).model_copy(update=changes).write(tmp_path)
    assert add(tmp_path, tmp_path) == 1 and "not in the form" in capsys.readouterr().err


def test_a_pinned_model_comes_without_the_twin_that_the_hash_does_not_cover(tmp_path):
    (source := tmp_path / "source").mkdir()
    for file in model_files("standard", BUNDLED):
        shutil.copy(file, source)
    assert add(str(source), tmp_path, f"--sha256={locate_own('standard', source).sha256}") == 0
    assert locate_own("standard", tmp_path / "weights").int8_sha256 is None
    assert not list((tmp_path / "weights").glob("*int8*"))
