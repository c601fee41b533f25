"""Turn a template into a page: escaped, in plant time, and allowed to load nothing but the app's own files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import jinja2
from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from mes_pipeline.model.access import Action
from mes_pipeline.model.settings import home
from mes_pipeline.web.pages import words

STATIC = Path(__file__).parents[1] / "static"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}
_EDITION = sha256(b"".join(path.read_bytes() for path in sorted(STATIC.rglob("*.*")))).hexdigest()[:10]
"""In every static file's URL, so that browsers may keep them and still see an upgrade."""

PageNumber = Annotated[int, Query(alias="page", ge=1, le=10**7)]


@dataclass(frozen=True)
class Paging:
    number: int
    size: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size


def link(path: str, /, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def query_of(request: Request, *without: str) -> dict[str, str]:
    """A name that is repeated, as check boxes repeat it, becomes a list with commas."""
    given = request.query_params
    return {name: ",".join(given.getlist(name)) for name in given if name not in without}


def _here(request: Request, path: str | None = None, /, **changes: Any) -> str:
    """This view's URL with some things changed, and back on its first page."""
    return link(path or request.url.path, **query_of(request, "page", "cursor") | changes)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("mes_pipeline.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= words.FILTERS
_templates.globals |= words.GLOBALS | {"link": link, "Action": Action, "static": f"/static/{{}}?v={_EDITION}".format}


def page(request: Request, template: str, context: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    state = request.app.state
    common = {
        "who": getattr(request.state, "caller", None),
        "plant": state.plant,
        "dagster_url": state.store.settings.dagster_link,
        "is_demo": (home() / "demo.json").exists(),
        "path": request.url.path,
        "query": query_of(request),
        "here": partial(_here, request),
    }
    return HTMLResponse(_templates.get_template(template).render(common | dict(context)), status, _HEADERS)


def see(url: str) -> Response:
    return RedirectResponse(url, HTTPStatus.SEE_OTHER)


def error_page(request: Request, status: int, message: str) -> Response:
    if status == HTTPStatus.UNAUTHORIZED:
        back = _here(request, **query_of(request)) if request.method == "GET" else None
        return see(link("/signin", next=None if back == "/" else back))
    return page(request, "error.html", {"status": status, "message": message}, status)
