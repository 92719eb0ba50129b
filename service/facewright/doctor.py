"""What is wrong with an install, a GPU or a data folder, and how to mend it."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from typing import Literal, NamedTuple

from facewright.errors import FacewrightError, SetupError
from facewright.settings import Settings

LEAST_FREE = 500 * 2**20  # bytes


class Finding(NamedTuple):
    state: Literal["ok", "note", "fault"]
    text: str


type Check = Callable[[Settings], Iterator[Finding]]


def examine(settings: Settings) -> Iterator[tuple[str, Finding]]:
    """Each check imports what it needs, so that a broken library is a finding."""
    checks: dict[str, Check] = {"install": _install, "models": _models, "GPU": _gpu, "data": _data}
    for name, check in checks.items():
        try:
            for finding in check(settings):
                yield name, finding
        except ImportError as error:
            yield name, Finding("fault", f"{error}. Install again, into a new environment.")
        except (FacewrightError, OSError) as error:
            yield name, Finding("fault", str(error))


def _install(_settings: Settings) -> Iterator[Finding]:
    owners = packages_distributions()
    for module in ("onnxruntime", "cv2", "faiss", "apsw"):
        __import__(module)
        if len(builds := sorted(set(owners[module]))) > 1:
            remedy = "Uninstall them all, and install one."
            yield Finding("fault", f"{' and '.join(builds)} overwrite each other. {remedy}")
        else:
            yield Finding("ok", f"{builds[0]} {version(builds[0])}")
    if not find_spec("pillow_heif"):
        yield Finding("note", "HEIC photos are refused. In a clone: pip install '.[heic]'")


def _models(settings: Settings) -> Iterator[Finding]:
    from facewright.runtime.model import Models

    for model in Models(settings.weights, "cpu", 1).manifests:
        if model.task == "embedder" and not model.calibration:
            yield Finding("fault", f"{model.name} has no thresholds. Run `facewright calibrate`.")
        else:
            yield Finding("ok", f"{model.name} matches its manifest")


def _gpu(settings: Settings) -> Iterator[Finding]:
    from facewright.runtime.model import Models

    if settings.device == "cpu":
        yield Finding("ok", "not wanted: the device is cpu")
        return
    try:
        Models(settings.weights, "cuda", 1)
        yield Finding("ok", "the models run on CUDA")
    except SetupError as error:
        yield Finding("fault" if settings.device == "cuda" else "note", error.message)


def _data(settings: Settings) -> Iterator[Finding]:
    from facewright.gallery.database import SEE_DOCTOR
    from facewright.gallery.galleries import Galleries
    from facewright.gallery.sqlite import FILE
    from facewright.runtime.manifest import locate

    if not settings.database_url:
        yield from _folder(settings)
        if not (settings.data_dir.expanduser() / FILE).exists():
            return
    try:
        galleries = Galleries.of(settings)
    except SetupError as error:
        if error.code != "storage_failed":
            raise
        remedy = "Check that it runs" if settings.database_url else "Restore it from a backup"
        yield Finding("fault", f"{error.message.removesuffix(SEE_DOCTOR)} {remedy}.")
        return
    with closing(galleries):
        if damage := galleries.database.damage():
            yield Finding("fault", f"The database is damaged: {damage}. Restore it from a backup.")
            return
        standard, _ = locate("standard", settings.weights)
        for gallery in galleries.list_galleries(limit=1_000_000).galleries:
            if gallery.space in (None, standard.space or standard.sha256):
                yield Finding("ok", f"{gallery.name}: {gallery.face_count:,} faces")
            else:
                remedy = "Serve its weights, or run `facewright gallery reembed`."
                yield Finding("fault", f"{gallery.name} was made with another model. {remedy}")
        keys = galleries.keys.all()
        if not any(key.revoked_at is None for key in keys):
            served = "Every key is revoked, so nobody is" if keys else "Only this machine is"
            yield Finding("note", f"{served} served. `facewright keys create` makes a key.")


def _folder(settings: Settings) -> Iterator[Finding]:
    folder = settings.data_dir.expanduser().absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise SetupError("bad_data_dir", f"{nearest} is no folder that this user can write to.")
    if (free := shutil.disk_usage(nearest).free) < LEAST_FREE:
        yield Finding("fault", f"The disk has only {free >> 20} MB free. Make room.")
    if nearest == folder and os.name == "posix" and folder.stat().st_mode & stat.S_IRWXO:
        yield Finding("note", f"Other users can list {folder}. Run chmod 700 on it.")
    yield Finding("ok", str(folder) if nearest == folder else f"{folder} will be made")
