"""Facewright: self-hosted face detection, recognition and expression reading.

Python callers use `facewright.engine.Facewright` in process, or `facewright.client.Client`.
"""
