"""Galleries of made-up embeddings."""

import numpy as np

from facewright.gallery.edits import NewFace
from facewright.gallery.neighbours import nearest_persons
from facewright.gallery.vectors import pack


def unit(count, dimensions=32, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, dimensions)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def enroll(galleries, person, vectors, gallery="default", space="s", metadata=None, **fields):
    fields = {"crop": b"crop"} | fields
    new = [NewFace(person, pack(vector), "model", **fields) for vector in vectors]
    return [face.id for face in galleries.enroll(gallery, new, space, metadata)]


def nearest(galleries, vector, gallery="default", top_k=5, space="s"):
    (faces,), _ = galleries.search(gallery, space, vector[None], top_k)
    return [near.person for near in nearest_persons(faces, top_k)]


def flags_of(store):
    folder, url = store
    return [f"--database-url={url}" if url else f"--data-dir={folder}"]
