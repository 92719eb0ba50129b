"""Other people's embedders, made to take bytes and give unit vectors as ours do."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from pydantic import PositiveFloat, PositiveInt

from facewright.errors import SetupError
from facewright.runtime.manifest import Manifest, file_hash
from facewright.vision.align import ARCFACE_TEMPLATE, CROP_SIDE
from facewright_models.config import Config, read_config
from facewright_models.data.teachers import space_of

KNOWN = Path(__file__).with_name("public")


class ForeignEmbedder(Config):
    """An ONNX file that takes N×3×112×112 crops, aligned to the ArcFace template."""

    repository: str | None = None  # on Hugging Face
    file: str
    licence: str
    training_data: list[str] = []
    dimensions: PositiveInt
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: float  # its input is (byte - mean) / scale
    scale: PositiveFloat

    @classmethod
    def known(cls, source: str) -> ForeignEmbedder | None:
        """The supplied description of a repository, or of a file that a folder holds."""
        for path in sorted(KNOWN.glob("*.toml")):
            embedder = cls.model_validate(read_config(str(path)))
            if embedder.repository == source or Path(source, embedder.file).is_file():
                return embedder
        return None

    def convert(self, source: Path, out: Path) -> None:
        """Write the standard embedder and its manifest into `out`."""
        try:
            model = onnx.compose.add_prefix(onnx.load(source, load_external_data=False), "inner/")
        except DecodeError:
            raise SetupError("bad_weights", f"{source} is not an ONNX file.") from None
        graph = model.graph
        stored = {tensor.name for tensor in graph.initializer}  # old files list them as inputs
        inputs = [value for value in graph.input if value.name not in stored]
        if len(inputs) != 1:
            raise SetupError("bad_weights", f"{source} takes other inputs than one batch of crops.")
        fixed = any(dim.dim_value for dim in inputs[0].type.tensor_type.shape.dim[:1])
        graph.CopyFrom(self._wrap(graph, inputs[0].name, 1 if fixed else "faces"))
        model.ir_version = max(model.ir_version, 4)
        onnx.save(model, out / "standard.onnx")
        Manifest(
            name="standard",
            task="embedder",
            sha256=file_hash(out / "standard.onnx"),
            batched=not fixed,
            input_size=CROP_SIDE,
            template=ARCFACE_TEMPLATE.tolist(),
            space=space_of(source),
            training_data=self.training_data,
            licence=self.licence,
        ).write(out)

    def _wrap(self, graph: onnx.GraphProto, crops: str, faces: int | str) -> onnx.GraphProto:
        """With operators that read the same in every operator set, since the file has its own."""
        node, vectors = helper.make_node, graph.output[0].name
        constants: dict[str, NDArray[Any]] = {
            "order": np.array([0, 1, 2] if self.channels == "rgb" else [2, 1, 0]),
            "mean": np.array(self.mean, np.float32),
            "scale": np.array(self.scale, np.float32),
            "ones": np.ones((self.dimensions, 1), np.float32),
        }
        nodes = [
            node("Transpose", ["pixels"], ["planes"], perm=[0, 3, 1, 2]),
            node("Gather", ["planes", "order"], ["ordered"], axis=1),
            node("Cast", ["ordered"], ["floats"], to=TensorProto.FLOAT),
            node("Sub", ["floats", "mean"], ["centred"]),
            node("Div", ["centred", "scale"], [crops]),
            *graph.node,
            node("Mul", [vectors, vectors], ["squares"]),
            node("MatMul", ["squares", "ones"], ["sums"]),
            node("Sqrt", ["sums"], ["lengths"]),
            node("Div", [vectors, "lengths"], ["embeddings"]),
        ]
        value = helper.make_tensor_value_info
        return helper.make_graph(
            nodes,
            "model",
            [value("pixels", TensorProto.UINT8, [faces, CROP_SIDE, CROP_SIDE, 3])],
            [value("embeddings", TensorProto.FLOAT, [faces, self.dimensions])],
            [
                *graph.initializer,
                *map(numpy_helper.from_array, constants.values(), constants, strict=True),
            ],
        )
