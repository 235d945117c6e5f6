"""Every failure as a status and an error object in OpenAI's shape."""

import json
import logging
from http import HTTPStatus
from typing import Any

import pydantic
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from tritone.server.gateway import exchange
from tritone_client import Busy, Cancelled, InvalidArgument, NotFound, TooLarge, TritoneError, Unavailable

EXPECTED = (TritoneError, HTTPException, RequestValidationError, pydantic.ValidationError)

_STATUSES = {TooLarge: 413, InvalidArgument: 400, NotFound: 404, Busy: 429, Unavailable: 503, Cancelled: 503}
_CODES = {413: "too_large", 429: "busy", 401: "invalid_api_key"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_LONGEST_MESSAGE = 2000


def describe(error: Exception) -> tuple[int, dict[str, Any]]:
    """For an error that the caller is told of. Its status becomes the request's, in the metrics and log."""
    status, message, param, record = 500, str(error), None, exchange.current.get()
    if isinstance(error, TritoneError):
        status = next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 500)
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError | pydantic.ValidationError):
        first = error.errors()[0]
        place = first["loc"][isinstance(error, RequestValidationError) :]  # after "body" or "query"
        status, param = 400, place[0] if place and isinstance(place[0], str) else None
        cause = first["msg"].removeprefix("Value error, ")
        message = f"{param}: {cause}" if param else f"send a JSON object, as application/json ({cause})"
    else:
        logging.getLogger("uvicorn.error").error("The request %s failed", record.id, exc_info=error)
        message = "the gateway failed; the cause is in its log"
    kind = (
        "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    )
    record.failure = status
    code = _CODES.get(status) or HTTPStatus(status).name.lower()
    return status, {"message": message[:_LONGEST_MESSAGE], "type": kind, "param": param, "code": code}


def response(error: Exception) -> Response:
    status, body = describe(error)
    headers = getattr(error, "headers", None) or _HEADERS.get(status)
    return Response(json.dumps({"error": body}), status, headers, "application/json")
