"""Every failure as `{"error": {"code", "message", "request_id"}}`."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from facewright import errors
from facewright.api.compreface import codes

log = logging.getLogger(__name__)
_HEADERS: dict[type[Exception], dict[str, str]] = {
    errors.BusyError: {"Retry-After": "1"},
    errors.UnauthorisedError: {"WWW-Authenticate": "Bearer"},
}


class Problem(BaseModel):
    code: str
    message: str
    request_id: str


class Failure(BaseModel):
    error: Problem


def failure(
    request: Request, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    problem = Problem(code=code, message=message, request_id=request.state.request_id)
    if status >= 500 and code != "overloaded":
        fields = {"request_id": problem.request_id}
        log.error("Request %s failed: %s", problem.request_id, message, extra={"fields": fields})
    if request.scope["path"].startswith(codes.PREFIX):
        status, number = codes.translate(status, code)
        return JSONResponse({"message": message, "code": number}, status, headers)
    return JSONResponse(Failure(error=problem).model_dump(), status, headers)


def refusal(request: Request, error: errors.FacewrightError) -> JSONResponse:
    status, headers = errors.HTTP_STATUSES[type(error)], _HEADERS.get(type(error))
    return failure(request, status, error.code, error.message, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(errors.FacewrightError)
    async def expected(request: Request, error: errors.FacewrightError) -> JSONResponse:
        return refusal(request, error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        problems = [{**problem, "loc": problem["loc"][1:2]} for problem in error.errors()]
        return failure(request, 422, "invalid_option", errors.explain(problems))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        message = f"{error.detail}. The routes and their methods are listed at /docs."
        return failure(request, error.status_code, code, message, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, _error: Exception) -> JSONResponse:
        return failure(request, 500, "internal_error", "The service failed. Its log has the cause.")
