"""`Facewright`: the synchronous object that every interface calls."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from facewright.describe import describe
from facewright.errors import InputError, LimitError
from facewright.gallery.galleries import Galleries
from facewright.gallery.names import checked_metadata, gallery_name, person_name
from facewright.gallery.neighbours import SHORTLIST, nearest_persons
from facewright.gallery.records import NewFace, check_dimensions
from facewright.matching import Judge
from facewright.options import (
    IDENTIFY_RATE,
    VERIFY_RATE,
    DetectOptions,
    EnrollOptions,
    IdentifyOptions,
    MatchOptions,
    PhotoOptions,
    VerifyOptions,
)
from facewright.results import (
    Detected,
    Enrolled,
    EnrolledFace,
    Face,
    Identified,
    IdentifiedFace,
    Rejection,
    ServedModel,
    ServedModels,
    Verified,
)
from facewright.runtime.model import Models
from facewright.settings import Settings
from facewright.subject import Subject, choose_subject
from facewright.vision.align import ARCFACE_TEMPLATE, CROP_SIDE
from facewright.vision.conditions import Probe, make_probes
from facewright.vision.decode import Photo
from facewright.vision.pipeline import Sighting

Image = bytes | str | Path  # a file's bytes, or its path
MAX_ENROLL_PHOTOS = 100


class Facewright:
    """Detects, compares, enrols and identifies faces. One instance serves many threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._models = Models.load(settings.weights, settings.device, settings.threads)
        standard = self._models.standard.manifest
        self.device = self._models.detector.device
        self.space = standard.space or standard.sha256
        self.galleries = Galleries(settings.data_dir)

    def close(self) -> None:
        self.galleries.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def models(self) -> ServedModels:
        manifests = self._models.manifests
        return ServedModels(models=[ServedModel(**vars(m), device=self.device) for m in manifests])

    def detect(self, image: Image, options: DetectOptions = DetectOptions()) -> Detected:
        """Every face, the main one first."""
        return self._detect(image, options, options.include)

    def embed(self, image: Image, options: DetectOptions = DetectOptions()) -> Detected:
        """Every face with its embedding, of unit length."""
        return self._detect(image, options, [*options.include, "embedding"])

    def expression(self, image: Image, options: DetectOptions = DetectOptions()) -> Detected:
        """Every face with the probability of each expression."""
        return self._detect(image, options, [*options.include, "expression"])

    def identify(self, image: Image, options: IdentifyOptions = IdentifyOptions()) -> Identified:
        """Name each face in the photo, or say that it is nobody enrolled."""
        sighting = self._sight(image, "image", options).only(slice(options.max_faces))
        probes = make_probes(sighting, self._models.embedder(options.embedder))
        embeddings = np.array([probe.embedding for probe in probes])
        ranked, enrolled = self.galleries.search(
            options.gallery, self.space, embeddings, options.top_k
        )
        rate = (options.false_accept_rate or IDENTIFY_RATE) / max(enrolled, 1)
        judge = self._judge(options, min(rate, VERIFY_RATE))
        lowest, faces = judge.threshold(), []
        extrapolated = lowest.extrapolated
        described = self._describe(sighting, probes, options.include)
        for face, probe, near in zip(described, probes, ranked, strict=True):
            verdict = judge.decide(probe, [(n.similarity, n.conditions) for n in near[:SHORTLIST]])
            extrapolated |= verdict.threshold.extrapolated
            faces.append(
                IdentifiedFace(
                    **face,
                    match=near[verdict.row].candidate() if verdict.match else None,
                    reason=probe.reason,
                    threshold=verdict.threshold.similarity,
                    candidates=nearest_persons(near, options.top_k),
                )
            )
        return Identified(
            **self._frame(sighting, options.include),
            threshold=lowest.similarity,
            extrapolated=extrapolated,
            faces=faces,
        )

    def verify(
        self,
        image_a: Image,
        image_b: Image | None = None,
        options: VerifyOptions = VerifyOptions(),
        *,
        person: str | None = None,
    ) -> Verified:
        """Whether a photo shows the person in a second photo, or an enrolled person."""
        if (image_b is None) == (person is None):
            raise InputError("invalid_request", "Send either image_b or person, beside image_a.")
        a, b = self._subject(image_a, "image_a", options, options.box_a), None
        conditions: Sequence[tuple[str, ...]]
        if image_b is not None:
            b = self._subject(image_b, "image_b", options, options.box_b)
            references, conditions = b.probe.embedding[None], [b.probe.conditions]
        else:
            references, conditions = self.galleries.references(
                options.gallery, person or "", self.space
            )
            check_dimensions(references.shape[1], len(a.probe.embedding))
        similarities = (references @ a.probe.embedding).clip(-1, 1).tolist()
        judge = self._judge(options, (options.false_accept_rate or VERIFY_RATE) / len(references))
        verdict = judge.decide(a.probe, list(zip(similarities, conditions, strict=True)))
        reason = a.reason or (b.reason if b else None)
        return Verified(
            match=None if reason else verdict.match,
            reason=reason,
            similarity=similarities[verdict.row],
            threshold=verdict.threshold.similarity,
            extrapolated=verdict.threshold.extrapolated,
            face_a=a.face,
            face_b=b.face if b else None,
            face_count_a=a.face_count,
            face_count_b=b.face_count if b else None,
        )

    def enroll(
        self,
        person: str,
        images: Image | Sequence[Image],
        options: EnrollOptions = EnrollOptions(),
        *,
        metadata: Mapping[str, Any] | None = None,
    ) -> Enrolled:
        """Store each usable photo's main face. They are on disk when this returns."""
        images = [images] if isinstance(images, bytes | str | Path) else images
        person, gallery = person_name(person), gallery_name(options.gallery)
        metadata = None if metadata is None else checked_metadata(metadata)
        if not images:
            raise InputError("missing_field", "Send at least one image.")
        if len(images) > MAX_ENROLL_PHOTOS:
            raise LimitError("too_many_photos", f"Send at most {MAX_ENROLL_PHOTOS} photos at once.")
        accepted, records, rejected = [], [], []
        for index, image in enumerate(images):
            name = "image" if len(images) == 1 else f"image[{index}]"
            try:
                subject = self._subject(image, name, options, options.box, refuse_rivals=True)
                if subject.reason:
                    raise InputError("poor_face", f"{subject.reason} Send a clearer photo.")
            except InputError as error:
                if len(images) == 1:
                    raise
                rejected.append(Rejection(index=index, code=error.code, reason=error.message))
                continue
            accepted.append((index, subject.face))
            crop = subject.sighting.crop(0, ARCFACE_TEMPLATE, CROP_SIDE)
            records.append(NewFace(subject.probe.embedding, crop, subject.probe.conditions))
        if not records:
            raise InputError(rejected[0].code, " ".join(photo.reason for photo in rejected))
        model = self._models.embedder(options.embedder).label
        ids = self.galleries.enroll(gallery, person, metadata, records, self.space, model)
        enrolled = [
            EnrolledFace(id=id_, index=index, face=face)
            for id_, (index, face) in zip(ids, accepted, strict=True)
        ]
        return Enrolled(person=person, enrolled=enrolled, rejected=rejected)

    def _detect(self, image: Image, options: DetectOptions, include: Collection[str]) -> Detected:
        sighting = self._sight(image, "image", options).only(slice(options.max_faces))
        probes = []
        if "embedding" in include:
            probes = make_probes(sighting, self._models.embedder(options.embedder))
        faces = [Face(**face) for face in self._describe(sighting, probes, include)]
        return Detected(**self._frame(sighting, include), faces=faces)

    def _sight(self, image: Image, name: str, options: PhotoOptions) -> Sighting:
        photo = Photo(image if isinstance(image, bytes) else Path(image).read_bytes(), name)
        if options.aligned:
            return Sighting.whole(photo, self._models.detector)
        return Sighting.detect(photo, self._models.detector, options.min_score, options.min_face)

    def _subject(
        self,
        image: Image,
        name: str,
        options: PhotoOptions,
        box: list[float] | None,
        refuse_rivals: bool = False,
    ) -> Subject:
        embedder = self._models.embedder(options.embedder)
        return choose_subject(self._sight(image, name, options), embedder, box, refuse_rivals)

    def _describe(
        self, sighting: Sighting, probes: Sequence[Probe], include: Collection[str]
    ) -> list[dict[str, Any]]:
        expressions = self._models.expression if "expression" in include else None
        return describe(sighting, probes, "embedding" in include, expressions)

    def _frame(self, sighting: Sighting, include: Collection[str]) -> dict[str, Any]:
        space = self.space if "embedding" in include else None
        return {"width": sighting.photo.width, "height": sighting.photo.height, "space": space}

    def _judge(self, options: MatchOptions, pair_rate: float) -> Judge:
        """A specialist's probe may meet faces that the standard embedder enrolled."""
        embedders = {self._models.standard, self._models.embedder(options.embedder).model}
        return Judge([model.manifest for model in embedders], options, pair_rate)
