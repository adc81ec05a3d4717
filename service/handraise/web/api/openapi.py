"""The API's OpenAPI description, made from its operations."""

import re
from collections import defaultdict
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from flask import Response, jsonify, request

from handraise.web.access import public
from handraise.web.api.operations import OPERATIONS, PREFIX, Operation, bp
from handraise.web.api.shapes import Error

_VARIABLE = re.compile(r"<(?:(\w+):)?(\w+)>")
_REFERENCE = "#/components/schemas/{name}"
_ABOUT = "Read a course's ranked queue, act on its threads, and push threads from a forum that has no connector."


@bp.get("/openapi.json")
@public
def describe() -> Response:
    return jsonify(_description() | {"servers": [{"url": request.script_root + PREFIX}]})


@cache
def _description() -> dict[str, Any]:
    named = [Error, *(shape for one in OPERATIONS for shape in (one.query, one.body, one.result) if shape)]
    schemas, components = msgspec.json.schema_components(named, ref_template=_REFERENCE)
    schema_of = dict(zip(named, schemas, strict=True))
    queries = {shape: components.pop(shape.__name__) for shape in {one.query for one in OPERATIONS if one.query}}
    paths: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for one in OPERATIONS:
        entry = {
            "operationId": one.view.__name__,
            "summary": one.view.__doc__,
            "parameters": _parameters(one, queries[one.query]["properties"] if one.query else {}),
            "responses": {
                str(one.status.value): {"description": one.status.phrase, **_json(schema_of[one.result])},
                "default": {"description": "Refused. Nothing was changed.", **_json(schema_of[Error])},
            },
        }
        body = {"requestBody": {"required": True, **_json(schema_of[one.body])}} if one.body else {}
        paths[_VARIABLE.sub(r"{\2}", one.rule)][one.method.lower()] = entry | body
    return {
        "openapi": "3.1.0",
        "info": {"title": "handraise", "version": version("handraise"), "description": _ABOUT},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _parameters(operation: Operation, query: dict[str, Any]) -> list[dict[str, Any]]:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "integer" if kind == "int" else "string"}}
        for kind, name in _VARIABLE.findall(operation.rule)
    ]
    return in_path + [{"name": name, "in": "query", "schema": schema} for name, schema in query.items()]


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
