"""Other people's models, which label training data. Each is a path to an ONNX file."""

import threading
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime as ort
from onnx.helper import make_node

from facewright.runtime.manifest import file_hash
from facewright.vision.align import resize
from facewright.vision.detections import Detections, Floats, Pixels

_ONE = np.ones((), np.float32)


class TeacherDetector:
    """A detector in YuNet's format."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._local = threading.local()  # OpenCV's detector keeps state between calls

    def __call__(self, pixels: Pixels, side: int, min_score: float) -> Detections:
        """Faces seen with the longer side scaled to `side`, in pixels of the original."""
        if not hasattr(self._local, "network"):
            self._local.network = cv2.FaceDetectorYN.create(self._path, "", (32, 32))
        size = np.array(pixels.shape[1::-1])
        scaled = (size * side / size.max()).round().clip(1).astype(int)
        margin = 32  # YuNet misses a face that touches the frame
        padded = np.pad(resize(pixels, *scaled)[..., ::-1], ((margin,) * 2, (margin,) * 2, (0, 0)))
        self._local.network.setInputSize(padded.shape[1::-1])
        self._local.network.setScoreThreshold(min_score)
        rows = self._local.network.detect(padded)[1]
        rows = np.zeros((0, 15)) if rows is None else rows
        boxes = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        found = Detections.of(boxes, rows[:, 14], rows[:, 4:14].reshape(-1, 5, 2))
        return found.moved(shift=-margin).moved(size / scaled)


class TeacherEmbedder:
    """An embedder that takes N×3×112×112 RGB in [-1, 1], aligned to the ArcFace template."""

    def __init__(self, path: Path) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1  # photos run side by side instead
        options.log_severity_level = 3
        model = _without_prelu(onnx.load(path)).SerializeToString()
        self._session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self.path, self.space = path, space_of(path)

    def __call__(self, crop: Pixels) -> Floats:
        batch = crop.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
        vector: Floats = self._session.run(None, {self._input: batch})[0][0]
        return vector / np.linalg.norm(vector)


def space_of(embedder: Path) -> str:
    """The space of somebody else's embedder, which its students share."""
    return f"teacher-{file_hash(embedder)[:12]}"


def _without_prelu(model: onnx.ModelProto) -> onnx.ModelProto:
    """Restate PReLU as a·x + (1 - a)·relu(x). Its own kernel takes half of a face model's time."""
    nodes = []
    for node in model.graph.node:
        if node.op_type != "PRelu":
            nodes.append(node)
            continue
        (x, slope), (y,) = node.input, node.output
        nodes += [
            make_node("Constant", [], [f"{y}/one"], value=onnx.numpy_helper.from_array(_ONE)),
            make_node("Sub", [f"{y}/one", slope], [f"{y}/rest"]),
            make_node("Relu", [x], [f"{y}/relu"]),
            make_node("Mul", [x, slope], [f"{y}/linear"]),
            make_node("Mul", [f"{y}/relu", f"{y}/rest"], [f"{y}/positive"]),
            make_node("Add", [f"{y}/linear", f"{y}/positive"], [y]),
        ]
    model.graph.CopyFrom(
        onnx.helper.make_graph(
            nodes, "teacher", model.graph.input, model.graph.output, model.graph.initializer
        )
    )
    return model
