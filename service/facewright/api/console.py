"""The web console's files."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

router = APIRouter(include_in_schema=False)
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FILES = {file.name: file for file in (Path(__file__).parents[1] / "console").iterdir()}
_POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'"


@router.get("/")
def page() -> Response:
    return file("index.html")


@router.get("/console/{name}")
def file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    path, headers = _FILES[name], {"Content-Security-Policy": _POLICY}
    return Response(path.read_bytes(), headers=headers, media_type=_TYPES[path.suffix])
