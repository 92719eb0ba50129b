"""`detect`, `expression` and `identify`: the same way through photos and folders."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facewright.cli import flags
from facewright.cli.output import FAILED, SOME_REFUSED, complain, print_rows
from facewright.errors import InputError
from facewright.options import DetectOptions, IdentifyOptions

if TYPE_CHECKING:
    from facewright.results import Detected, Face, Identified


class Look:
    def __init__(self, method: str, options: type[DetectOptions], summary: str) -> None:
        self._method, self._options, self.__doc__ = method, options, summary

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO", help="or a folder")
        flags.add_json(parser)
        parser.add_argument(
            "--draw", type=Path, metavar="OUT", help="mark the faces: a file, or a folder for many"
        )
        flags.add_options(parser, self._options)
        flags.add_settings(parser, flags.ENGINE)

    def run(self, arguments: Namespace) -> int:
        from facewright.cli.drawing import drawn, save
        from facewright.folders import list_photos, work_through

        options, refused = flags.read_options(self._options, arguments), []
        photos = [p for g in arguments.photos for p in (list_photos(g) if g.is_dir() else [g])]
        targets = _targets(arguments.draw, photos)

        def look(photo: Path) -> Detected | Identified | InputError:
            try:
                found = getattr(engine, self._method)(photo, options)
            except InputError as error:
                return error
            except OSError as error:
                return InputError("unreadable", f"The file cannot be read: {error.strerror}.")
            if targets:
                save(drawn(photo, found.faces), targets[photo], [photo])
            return found

        def rows() -> Iterator[dict[str, Any]]:
            for photo, found in zip(photos, work_through(look, photos, self._method), strict=True):
                if isinstance(found, InputError):
                    refused.append(photo)
                    complain(f"{photo}: {found}")
                    if arguments.json:
                        yield {"photo": photo, "error": {"code": found.code, "message": str(found)}}
                elif arguments.json:
                    yield {"photo": photo, **found.model_dump(mode="json")}
                else:
                    columns = list(map(_columns, found.faces)) or [{"box": "no face"}]
                    yield from ({"photo": photo, **face} for face in columns)

        with flags.open_engine(arguments) as engine:
            print_rows(rows(), arguments.json)
        return FAILED if len(refused) == len(photos) else SOME_REFUSED if refused else 0


def _targets(out: Path | None, photos: Sequence[Path]) -> dict[Path, Path]:
    """In a folder, each drawing keeps its photo's place below the photos' common parent."""
    if out is None:
        return {}
    if len(photos) == 1 and out.suffix and not out.is_dir():
        return {photos[0]: out}
    places = {photo: photo.resolve() for photo in photos}
    parent = os.path.commonpath([place.parent for place in places.values()])
    return {p: out / f"{place.relative_to(parent)}.faces.jpg" for p, place in places.items()}


def _columns(face: Face) -> dict[str, Any]:
    from facewright.results import IdentifiedFace

    box = ",".join(f"{edge:.0f}" for edge in vars(face.box).values())
    columns = {"box": box, "score": face.score, "masked": "yes" if face.masked else "no"}
    if isinstance(face, IdentifiedFace):
        nearest = face.match or next(iter(face.candidates), None)
        columns["person"] = face.match.person if face.match else face.reason or "unknown"
        columns |= {"similarity": nearest and nearest.similarity, "threshold": face.threshold}
    if face.probabilities:
        columns |= {"expression": face.expression, "probability": max(face.probabilities.values())}
    return columns


detect = Look("detect", DetectOptions, "Find the faces in photos.")
expression = Look("expression", DetectOptions, "Read each face's expression.")
identify = Look("identify", IdentifyOptions, "Name the enrolled people in photos.")
