"""From a training run to an ONNX file and its manifest."""

import facewright  # noqa: F401 - before ONNX Runtime, whose telemetry it turns off
