"""Photos for the detector, decoded once, with annotated boxes and a teacher's landmarks."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facewright.vision.align import resize
from facewright.vision.decode import Photo
from facewright.vision.detections import Detections, Pixels, overlaps
from facewright_models.config import Config
from facewright_models.data.annotations import read_voc, read_wider
from facewright_models.data.sources import Source, lot, map_photos

ScanFaces = Callable[[Pixels, int, float], Detections]  # pixels, longer side, lowest score
SURE, DOUBTFUL = 0.7, 0.4  # the teacher's scores


class SceneSource(Source):
    # scene: annotated, or else teacher-labelled; portrait: pasted into others; background: no faces
    role: Literal["scene", "portrait", "background"] = "scene"
    boxes: Path | None = None  # a WIDER .mat or .txt file, or a folder of VOC files
    masked: dict[str, bool] = {}  # which VOC classes wear a mask; without it, all faces are bare
    teacher_boxes: bool = False  # prefer the teacher's box, where the set frames faces differently
    side: int = 800  # the longer side is stored at this size at most
    teacher_side: int = 1024  # and shown to the teacher at this size
    limit: int | None = None
    repeats: int = 1  # how often each photo comes up in an epoch
    selection: float = 0.0  # share held out to measure progress


class ScenesConfig(Config):
    kind: Literal["scenes"]
    sources: list[SceneSource]


@dataclass(frozen=True)
class SceneSet:
    """A prepared folder. A face with score 0 is one to ignore; unknown landmarks are NaN."""

    blob: Pixels  # all photos end to end, memory-mapped
    extents: NDArray[np.int64]  # N×5: first byte, height, width, first face, number of faces
    role: NDArray[np.str_]  # the source's, or "selection"
    repeats: NDArray[np.int64]
    faces: Detections

    @classmethod
    def open(cls, folder: Path) -> SceneSet:
        index = dict(np.load(folder / "scenes.npz"))
        faces = Detections(*(index.pop(field.name) for field in fields(Detections)))
        return cls(np.memmap(folder / "pixels.bin", np.uint8, "r"), faces=faces, **index)

    def __getitem__(self, row: int) -> tuple[Pixels, Detections]:
        start, height, width, first, count = self.extents[row]
        pixels = self.blob[start : start + height * width * 3].reshape(height, width, 3)
        return np.asarray(pixels), self.faces[first : first + count]

    def rows(self, role: str) -> NDArray[np.intp]:
        rows = np.flatnonzero(self.role == role)
        return rows if role == "selection" else rows.repeat(self.repeats[rows])


def merge_labels(source: SceneSource, annotated: Detections | None, seen: Detections) -> Detections:
    """Give annotated boxes the teacher's landmarks. What only the teacher sees is ignored."""
    sure = seen.scores >= SURE
    if annotated is None:
        trusted = sure & (source.role != "background")
        return replace(seen, scores=trusted.astype(float))
    faces = annotated[annotated.sizes > 0]
    overlap = overlaps(faces.boxes, seen.boxes)
    for face, row in enumerate(overlap):
        if row.max(initial=0) >= 0.4 and sure[best := row.argmax()]:
            faces.landmarks[face] = seen.landmarks[best]
            if source.teacher_boxes:
                faces.boxes[face] = seen.boxes[best]
    extra = seen[overlap.max(0, initial=0) < 0.3]
    return Detections.join([faces, replace(extra, scores=np.zeros(len(extra)))])


def prepare_scenes(
    config: ScenesConfig, root: Path, out: Path, scan: ScanFaces, withheld: Collection[str] = ()
) -> dict[str, int]:
    """Write a `SceneSet` without the `withheld` paths, and return the size of each role."""
    extents, roles, repeats, faces, face_count = [], [], [], [], 0
    with (out / "pixels.bin").open("wb") as blob:
        for source in config.sources:
            for name, pixels, labels in _labelled(source, root, scan, withheld):
                if source.role == "portrait" and not labels.scores.any():
                    continue
                extents.append((blob.tell(), *pixels.shape[:2], face_count, len(labels)))
                roles.append("selection" if lot(name) < source.selection else source.role)
                repeats.append(source.repeats)
                faces.append(labels)
                face_count += len(labels)
                blob.write(pixels.tobytes())
    labels = Detections.join(faces)
    np.savez(out / "scenes.npz", extents=extents, role=roles, repeats=repeats, **vars(labels))
    return dict(Counter(roles))


def _labelled(
    source: SceneSource, root: Path, scan: ScanFaces, withheld: Collection[str]
) -> Iterator[tuple[str, Pixels, Detections]]:
    paths = [path for path in source.photos(root) if str(path.resolve()) not in withheld]
    annotations: dict[str, Detections] = {}
    if source.boxes:
        if (root / source.boxes).is_dir():
            annotations = read_voc(root / source.boxes, source.masked)
        else:
            listed = read_wider(root / source.boxes).items()
            annotations = {
                name: Detections.of(boxes, np.ones(len(boxes))) for name, boxes in listed
            }
        paths = [path for path in paths if path.stem in annotations]
    paths = sorted(paths, key=lambda path: lot(f"limit/{path.name}"))[: source.limit]

    def label(photo: Photo) -> tuple[str, Pixels, Detections]:
        name, size = Path(photo.name).stem, np.array([photo.width, photo.height])
        seen = scan(photo.pixels(), source.teacher_side, DOUBTFUL)
        labels = merge_labels(source, annotations.get(name), seen)
        stored = (size * min(1, source.side / size.max())).round().clip(1).astype(int)
        return name, resize(photo.pixels(), *stored), labels.moved(stored / size)

    return filter(None, map_photos(label, paths, source.name))
