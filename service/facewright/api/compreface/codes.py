"""Our failures as CompreFace's statuses and numbers."""

PREFIX = "/api/v1/"
_BAD_FILE, _BAD_ARGUMENT = (400, 21), (400, 36)
_CODES = {
    "unauthorised": (404, 10),
    "missing_key": (400, 20),
    "no_face": (400, 28),
    "poor_face": (400, 28),
    "ambiguous_face": (400, 31),
    "extra_faces": (400, 31),
    "missing_option": (400, 33),
    "missing_field": (400, 34),
    "no_person": (404, 42),
    "person_exists": (400, 43),
    "no_such_face": (404, 44),
    **dict.fromkeys(("empty_image", "not_an_image", "damaged_image"), _BAD_FILE),
}


def translate(status: int, code: str) -> tuple[int, int]:
    return _CODES.get(code, _BAD_ARGUMENT if status == 422 else (status, 0))
