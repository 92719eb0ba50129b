"""What a name and its metadata may be. The messages leave the values out, since they get logged."""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from facewright.errors import InputError, LimitError

DEFAULT_GALLERY = "default"
MAX_NAME = 256
MAX_SOURCE = 2048
MAX_METADATA_BYTES = 16 * 1024
MAX_METADATA_DEPTH = 32


def person_name(text: str) -> str:
    """The one stored form of a name: composed Unicode, without surrounding space."""
    name = unicodedata.normalize("NFC", text.strip())
    if not 0 < len(name) <= MAX_NAME:
        raise InputError("invalid_name", f"Give a name of 1 to {MAX_NAME} characters.")
    if _has_controls(name):
        raise InputError("invalid_name", "A name cannot hold line breaks or control characters.")
    # Clients rewrite these in a path, so erasing such a person would erase something else.
    if {".", ".."} & set(re.split(r"[/\\]", name)):
        raise InputError(
            "invalid_name", 'A name, or a part between slashes, cannot be "." or "..".'
        )
    return name


def gallery_name(text: str) -> str:
    name = person_name(text)
    if {"/", "\\"} & set(name):
        raise InputError("invalid_name", "A gallery's name cannot hold a slash.")
    return name


def folded(text: str) -> str:
    """Without case and accents, so that a search for "zoe" finds Zoë."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def checked_source(text: str | None) -> str | None:
    if text and len(text) > MAX_SOURCE:
        raise LimitError("source_too_long", f"Keep a source under {MAX_SOURCE:,} characters.")
    if text and _has_controls(text):
        raise InputError("invalid_field", "A source cannot hold line breaks or control characters.")
    return text or None


def _has_controls(text: str) -> bool:
    return not text.isprintable() and any(unicodedata.category(c) in ("Cc", "Cs") for c in text)


def checked_metadata(metadata: object) -> dict[str, Any]:
    """Refuse what could be stored but not sent back."""
    invalid = InputError(
        "invalid_metadata",
        'metadata must be a JSON object, such as {"team": "sales"}, with finite numbers and at '
        f"most {MAX_METADATA_DEPTH} levels.",
    )
    if not isinstance(metadata, Mapping):
        raise invalid
    try:
        encoded = json.dumps(dict(metadata), ensure_ascii=False, allow_nan=False).encode()
    except TypeError, ValueError, RecursionError:
        raise invalid from None
    if len(encoded) > MAX_METADATA_BYTES:
        raise LimitError("metadata_too_large", f"Keep metadata under {MAX_METADATA_BYTES:,} bytes.")
    stored: dict[str, Any] = json.loads(encoded)
    if _deeper_than(stored, MAX_METADATA_DEPTH):
        raise invalid
    return stored


def _deeper_than(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(child, levels - 1) for child in children)
