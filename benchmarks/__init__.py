"""Speed and memory, beside another service. Run `python -m benchmarks --help`."""

import facewright  # noqa: F401 - before ONNX Runtime, whose telemetry it turns off
