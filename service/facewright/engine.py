"""`Facewright`: the synchronous object that every interface calls."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from facewright.defaults import MAX_ENROLL_PHOTOS
from facewright.describe import describe
from facewright.duplicates import find_duplicates
from facewright.errors import InputError, LimitError
from facewright.gallery.edits import NewFace, as_jpeg
from facewright.gallery.galleries import Galleries
from facewright.gallery.names import checked_metadata, checked_source, gallery_name, person_name
from facewright.gallery.neighbours import SHORTLIST, Neighbour, nearest_persons
from facewright.gallery.records import check_dimensions
from facewright.gallery.reembedding import reembed
from facewright.gallery.vectors import pack
from facewright.images import Image, as_file, as_many, as_picture
from facewright.matching import Judge, search_rate
from facewright.options import (
    VERIFY_RATE,
    DetectOptions,
    DuplicateOptions,
    EnrollOptions,
    GalleryOptions,
    IdentifyOptions,
    MatchOptions,
    PhotoOptions,
    VerifyOptions,
)
from facewright.results import (
    Detected,
    DuplicatePage,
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
from facewright.vision.budget import Budget
from facewright.vision.conditions import Probe, embed_stored, make_probes
from facewright.vision.decode import Photo
from facewright.vision.pipeline import Sighting

# N×D embeddings to the faces nearest each, and the false-accept rate for each pair.
type _Search = Callable[[NDArray[Any]], tuple[list[list[Neighbour]], float]]


class Facewright:
    """Detects, compares, enrols and identifies faces. One instance serves many threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._models = Models.load(settings.weights, settings.device, settings.threads)
        self._decoding = Budget(settings.decoding_megabytes * 2**20 // settings.workers)
        standard = self._models.standard.manifest
        self.device = self._models.detector.device
        self.space = standard.space or standard.sha256
        self.galleries = Galleries.of(settings)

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

        def search(embeddings: NDArray[Any]) -> tuple[list[list[Neighbour]], float]:
            top_k = options.top_k
            ranked, gallery = self.galleries.search(options.gallery, self.space, embeddings, top_k)
            return ranked, search_rate(options, gallery)

        return self._identify(image, options, search)

    def compare(
        self,
        image: Image,
        embedding: Sequence[float],
        conditions: Sequence[str] = (),
        options: IdentifyOptions = IdentifyOptions(),
    ) -> Identified:
        """As `identify`, against one nameless face from `embed`, at `verify`'s rate."""

        def search(embeddings: NDArray[Any]) -> tuple[list[list[Neighbour]], float]:
            similarities = [float(np.clip(other @ embedding, -1, 1)) for other in embeddings]
            ranked = [[Neighbour(value, tuple(conditions), "", {})] for value in similarities]
            return ranked, options.false_accept_rate or VERIFY_RATE

        return self._identify(image, options, search)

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
        sources: str | Sequence[str] = (),
    ) -> Enrolled:
        """Store each usable photo's main face. They are on disk when this returns."""
        photos = as_many(images)
        person, gallery = person_name(person), gallery_name(options.gallery)
        metadata = None if metadata is None else checked_metadata(metadata)
        references = _one_source_each(sources, len(photos))
        model = self._models.embedder(options.embedder).label
        accepted, new, rejected = [], [], []
        for index, (image, source) in enumerate(zip(photos, references, strict=True)):
            name = "image" if len(photos) == 1 else f"image[{index}]"
            try:
                file = as_file(image)
                subject = self._subject(file, name, options, options.box, enrolling=True)
                if subject.reason:
                    raise InputError("poor_face", f"{subject.reason} Send a clearer photo.")
            except InputError as error:
                if len(photos) == 1:
                    raise
                rejected.append(Rejection(index=index, code=error.code, reason=error.message))
                continue
            accepted.append((index, subject.face))
            assert subject.crop is not None
            probe, crop, digest = subject.probe, as_jpeg(subject.crop), digest_of(file, options.box)
            new.append(
                NewFace(
                    person, pack(probe.embedding), model, crop, probe.conditions, source, digest
                )
            )
        if not new:
            raise InputError(rejected[0].code, " ".join(photo.reason for photo in rejected))
        stored = self.galleries.enroll(gallery, new, self.space, metadata)
        enrolled = [
            EnrolledFace(id=id_, index=index, already_stored=not is_new, face=face)
            for (id_, is_new), (index, face) in zip(stored, accepted, strict=True)
        ]
        return Enrolled(person=person, enrolled=enrolled, rejected=rejected)

    def duplicates(
        self, gallery: str, options: DuplicateOptions = DuplicateOptions()
    ) -> DuplicatePage:
        """Pairs of persons who seem to be one, from a page of the gallery's faces."""
        embedder = self._models.standard.manifest
        return find_duplicates(self.galleries.database, gallery, self.space, embedder, options)

    def reembed(self, gallery: str, progress: Callable[[int], object] = int) -> int:
        """Embed a gallery's crops with this engine's model. A second call resumes the first."""
        embedder = self._models.embedder("auto")
        embed = partial(embed_stored, embedder)
        return reembed(
            self.galleries.database, gallery, self.space, embedder.label, embed, progress
        )

    def _detect(self, image: Image, options: DetectOptions, include: Collection[str]) -> Detected:
        frame, faces, _ = self._read(image, options, include, "embedding" in include)
        return Detected(**frame, faces=[Face(**face) for face in faces])

    def _identify(self, image: Image, options: IdentifyOptions, search: _Search) -> Identified:
        frame, described, probes = self._read(image, options, options.include, True)
        ranked, rate = search(np.array([probe.embedding for probe in probes]))
        judge = self._judge(options, rate)
        lowest, faces = judge.threshold(), []
        extrapolated = lowest.extrapolated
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
            **frame, threshold=lowest.similarity, extrapolated=extrapolated, faces=faces
        )

    def _read(
        self, image: Image, options: DetectOptions, include: Collection[str], embed: bool
    ) -> tuple[dict[str, Any], list[dict[str, Any]], list[Probe]]:
        """The fields of the frame and of each face, and if wanted each face's probe."""
        expressions = self._models.expression if "expression" in include else None
        with self._sight(image, "image", options) as sighting:
            sighting = sighting.only(slice(options.max_faces))
            probes = make_probes(sighting, self._models.embedder(options.embedder)) if embed else []
            faces = describe(sighting, probes, "embedding" in include, expressions)
        photo, space = sighting.photo, self.space if "embedding" in include else None
        return {"width": photo.width, "height": photo.height, "space": space}, faces, probes

    def _subject(
        self,
        image: Image,
        name: str,
        options: GalleryOptions,
        box: list[float] | None,
        enrolling: bool = False,
    ) -> Subject:
        embedder = self._models.embedder(options.embedder)
        with self._sight(image, name, options) as sighting:
            return choose_subject(sighting, embedder, box, enrolling)

    @contextmanager
    def _sight(self, image: Image, name: str, options: PhotoOptions) -> Iterator[Sighting]:
        photo, detector = Photo(as_picture(image), name), self._models.detector
        with self._decoding.holding(Sighting.peak_bytes(photo, options.min_face)):
            try:
                if options.aligned:
                    sighting = Sighting.whole(photo, detector)
                else:
                    sighting = Sighting.detect(photo, detector, options.min_score, options.min_face)
                if options.single_face and (count := len(sighting.faces)) > 1:
                    raise InputError(
                        "extra_faces", f"{name} holds {count} faces. Send a photo of one person."
                    )
                yield sighting
            finally:
                photo.forget()

    def _judge(self, options: MatchOptions, pair_rate: float) -> Judge:
        """A specialist's probe may meet faces that the standard embedder enrolled."""
        embedders = {self._models.standard, self._models.embedder(options.embedder).model}
        return Judge([model.manifest for model in embedders], options, pair_rate)


def digest_of(file: bytes, box: Sequence[float] | None = None) -> str:
    """Tells whether the same face of the same photo is sent again."""
    digest = hashlib.sha256(file)
    digest.update(repr(box).encode())
    return digest.hexdigest()


def _one_source_each(sources: str | Sequence[str], photos: int) -> list[str | None]:
    if not photos:
        raise InputError("missing_field", "Send at least one image.")
    if photos > MAX_ENROLL_PHOTOS:
        raise LimitError("too_many_photos", f"Send at most {MAX_ENROLL_PHOTOS} photos at once.")
    given = [sources] if isinstance(sources, str) else list(sources) or [""]
    if len(given) not in (1, photos):
        raise InputError("invalid_field", "Send one source for all the photos, or one for each.")
    return list(map(checked_source, given)) * (photos // len(given))
