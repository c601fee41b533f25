"""The web app's pages. Each asks the function that the API and the commands ask, and renders its answer."""

from typing import Any

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

from mes_pipeline.web.pages import containment, control, files, items, operations, session, trace, yields
from mes_pipeline.web.pages.render import STATIC, error_page


class _KeptFiles(StaticFiles):
    def file_response(self, *given: Any, **named: Any) -> Response:
        response = super().file_response(*given, **named)
        response.headers["Cache-Control"] = "max-age=86400"
        return response


def install(app: FastAPI) -> None:
    for module in (session, trace, containment, yields, control, operations, files, items):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", _KeptFiles(directory=STATIC))
    app.state.error_page = error_page
