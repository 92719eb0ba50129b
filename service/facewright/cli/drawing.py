"""A photo with its faces marked."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from facewright.errors import InputError
from facewright.images import as_file
from facewright.results import Face, IdentifiedFace
from facewright.vision.decode import Photo

LONGEST = 2000  # pixels; a larger JPEG is drawn on at a fraction of its size
KNOWN, OTHER = "#0b7a3b", "#1d4ed8"


def drawn(path: Path, faces: Sequence[Face]) -> Image.Image:
    photo = Photo(as_file(path))
    image = Image.fromarray(photo.pixels(LONGEST / max(photo.width, photo.height)))
    scale, pen, size = image.width / photo.width, ImageDraw.Draw(image), max(image.size) // 50 + 6
    font = ImageFont.load_default(size)
    for face in faces:
        x, y, width, height = (scale * edge for edge in vars(face.box).values())
        words, colour = [face.expression, face.masked and "masked"], OTHER
        if isinstance(face, IdentifiedFace):
            words.insert(0, face.match.person if face.match else "unknown")
            colour = KNOWN if face.match else OTHER
        pen.rectangle((x, y, x + width, y + height), outline=colour, width=size // 6)
        if label := ", ".join(word for word in words if word):
            corner = x, min(y + height + 2, image.height - 1.3 * size)
            pen.rectangle(pen.textbbox(corner, label, font), colour)
            pen.text(corner, label, "white", font)
    return image


def side_by_side(first: Image.Image, second: Image.Image) -> Image.Image:
    second = second.resize((max(second.width * first.height // second.height, 1), first.height))
    both = Image.new("RGB", (first.width + second.width, first.height))
    both.paste(first)
    both.paste(second, (first.width, 0))
    return both


def save(image: Image.Image, path: Path, originals: Sequence[Path]) -> None:
    if path.exists() and any(path.samefile(original) for original in originals):
        raise InputError("invalid_option", f"--draw would overwrite {path}. Choose another place.")
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png", ".webp"):
        raise InputError("invalid_option", "--draw takes a .jpg, .png or .webp file, or a folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
