"""Training code for Facewright's models."""

import facewright  # noqa: F401 - before ONNX Runtime, whose telemetry it turns off
