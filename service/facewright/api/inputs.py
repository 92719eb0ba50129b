"""What a route takes and who may call it. Nothing in a request is ignored."""

import difflib
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from pydantic import TypeAdapter, ValidationError

from facewright.api.access import authorise
from facewright.api.bodies import read_form, read_json, room_for
from facewright.errors import InputError, explain
from facewright.gallery.names import DEFAULT_GALLERY
from facewright.options import Options
from facewright.results import Role

_TEXT_FIELDS = ("person", "metadata", "source")


@dataclass(frozen=True)
class Form:
    photos: dict[str, list[bytes]]
    texts: dict[str, list[str]]

    def photo(self, name: str = "image") -> bytes:
        return self.photos[name][0]

    def text(self, name: str) -> str | None:
        return self.texts[name][0] if name in self.texts else None


class Takes[Query: Options]:
    """A route's dependency that states its role, options and form fields, and reads the form."""

    def __init__(
        self,
        role: Role,
        options: type[Query],
        required: Sequence[str] = (),
        optional: Sequence[str] = (),
        repeated: Collection[str] = (),
    ) -> None:
        self._role, self._options, self._required = role, list(options.model_fields), required
        self._query = options
        self._fields, self._repeated = [*required, *optional], repeated
        self._limit = room_for(math.inf if repeated else len({*self._fields} - {*_TEXT_FIELDS}))

    @property
    def openapi(self) -> dict[str, Any]:
        """The query and the body, for a route's `openapi_extra`."""
        properties: dict[str, Any] = {}
        for name in self._fields:
            one = {"type": "string"} | ({} if name in _TEXT_FIELDS else {"format": "binary"})
            properties[name] = {"type": "array", "items": one} if name in self._repeated else one
        schema = {"type": "object", "properties": properties, "required": list(self._required)}
        query = self._query.model_json_schema()["properties"].items()
        parameters = [{"name": name, "in": "query", "schema": shape} for name, shape in query]
        return {"parameters": parameters} | _body("multipart/form-data", schema)

    async def read(self, request: Request) -> tuple[Form, Query]:
        """For a route that is called too often for FastAPI's own, slower reading of a query."""
        form, query = await self(request), request.query_params
        try:
            return form, self._query(**{name: ",".join(query.getlist(name)) for name in query})
        except ValidationError as error:
            problems = [{**problem, "loc": problem["loc"][:1]} for problem in error.errors()]
            raise InputError("invalid_option", explain(problems)) from None

    async def __call__(self, request: Request) -> Form:
        self.admit(request)
        form = Form({}, {})
        if not self._fields and request.headers.get("content-length", "0") != "0":
            raise InputError("unknown_field", "This route takes no body. Options go in the query.")
        for name, value in await read_form(request, self._limit) if self._fields else ():
            if name not in self._fields:
                raise self._unknown(name, "unknown_field", "form field")
            if (name in form.photos or name in form.texts) and name not in self._repeated:
                raise InputError("invalid_field", f"{name} is given twice. Send it once.")
            if isinstance(value, str) != (name in _TEXT_FIELDS):
                kind = (
                    "text" if name in _TEXT_FIELDS else f"a file, as in curl -F {name}=@photo.jpg"
                )
                raise InputError("invalid_field", f"Send {name} as {kind}.")
            if isinstance(value, str):
                form.texts.setdefault(name, []).append(value)
            else:
                form.photos.setdefault(name, []).append(value)
        for name in self._required:
            if name not in form.photos and name not in form.texts:
                raise InputError("missing_field", f"The form field {name} is missing. Add it.")
        return form

    def admit(self, request: Request) -> None:
        """Check the key and the query, before any of the body is read."""
        query, gallery = request.query_params, request.path_params.get("gallery")
        # /verify uses a gallery only if its form names a person, so it asks for itself.
        if "gallery" in self._options and "image_a" not in self._fields:
            gallery = query.get("gallery", DEFAULT_GALLERY)
        authorise(request, self._role, gallery)
        for name in query:
            if name not in self._options:
                raise self._unknown(name, "unknown_option", "query parameter")
            if name != "include" and len(query.getlist(name)) > 1:
                raise InputError("invalid_option", f"{name} is given twice. Send it once.")

    def _unknown(self, name: str, code: str, place: str) -> InputError:
        name = name[:64]
        if name in self._options:
            remedy = f"Send it in the query, as ?{name}=..."
        elif name in self._fields:
            remedy = "Send it as a form field."
        elif close := difflib.get_close_matches(name.lower(), self._options + self._fields, 1):
            remedy = f"Did you mean {close[0]}?"
        else:
            remedy = f"It takes: {', '.join(self._fields + self._options) or 'nothing'}."
        return InputError(code, f"This route has no {place} {name!r}. {remedy}")


class TakesEdit[Edit: Options]:
    """The same for a route whose body is JSON."""

    def __init__(self, edit: type[Edit]) -> None:
        self._takes, self._shape = Takes("admin", Options), TypeAdapter(edit)
        self.openapi = _body("application/json", edit.model_json_schema())

    async def __call__(self, request: Request) -> Edit:
        self._takes.admit(request)
        return await read_json(request, self._shape)


def _body(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}
