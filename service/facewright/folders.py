"""Finding the photos in a folder, and working through them on all cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from facewright.errors import InputError
from facewright.runtime.cores import usable_cores

SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".jp2", ".j2k", ".jpx", ".ppm", ".pgm"),
}
# What operating systems and file servers leave beside photos.
_CLUTTER = {"thumbs.db", "desktop.ini", "@eadir", "__macosx", "$recycle.bin"}


def list_files(folder: Path) -> list[Path]:
    """Every file under a folder, in a fixed order, without hidden ones."""

    def is_shown(name: str) -> bool:
        return not name.startswith(".") and name.lower() not in _CLUTTER

    def fail(error: OSError) -> None:
        raise error

    files: list[Path] = []
    for parent, folders, names in folder.walk(on_error=fail, follow_symlinks=True):
        here = parent.resolve()  # a link back up would never end
        folders[:] = [
            name
            for name in filter(is_shown, folders)
            if not here.is_relative_to((parent / name).resolve())
        ]
        files += [parent / name for name in filter(is_shown, names)]
    return sorted(files)


def list_photos(folder: Path) -> list[Path]:
    files = list_files(folder) if folder.is_dir() else []
    photos = [path for path in files if path.suffix.lower() in SUFFIXES]
    if not photos:
        raise InputError("no_photos", f"There are no photos under {folder}. Check the path.")
    return photos


def work_through[T, R](work: Callable[[T], R], items: Sequence[T], title: str) -> Iterator[R]:
    """Results in order, with a progress bar on a terminal."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        results = pool.map(work, items, buffersize=8 * usable_cores())
        hidden = True if len(items) < 2 else None
        yield from tqdm(results, title, len(items), leave=False, unit="photo", disable=hidden)
