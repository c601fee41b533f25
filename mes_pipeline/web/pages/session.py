"""Signing in with a token, and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from mes_pipeline.storage.tokens import digest
from mes_pipeline.web import access
from mes_pipeline.web.pages.render import page, see

router = APIRouter()


@router.get("/signin")
def form(request: Request) -> Response:
    return page(request, "signin.html", {"refused": False})


@router.post("/signin")
def sign_in(request: Request, token: Annotated[str, Form()] = "", next: str = "/") -> Response:
    # Only a path of this app: a browser reads //host and /\host as other sites.
    response = see(next if re.match(r"/\w", next) else "/")
    try:
        access.start_session(request, response, digest(token.strip()))
    except access.NotSignedIn:
        return page(request, "signin.html", {"refused": True}, 403)
    return response


@router.post("/signout")
def sign_out(request: Request) -> Response:
    response = see("/signin")
    access.end_session(request, response)
    return response
