"""Facewright: self-hosted face detection, recognition and expression reading.

Python callers use `facewright.engine.Facewright` in process, or `facewright.client.Client`.
"""

import os

# ONNX Runtime's official builds report to Microsoft, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
