"""What a route may ask for: the store, the plant, and the caller behind a Bearer token or a session cookie."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from mes_pipeline.model.access import Action, Caller
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Forbidden, Refused
from mes_pipeline.model.settings import Settings
from mes_pipeline.storage import tokens
from mes_pipeline.storage.store import Store
from mes_pipeline.web import signin


class NotSignedIn(Refused):
    """No token, or one that is unknown or revoked."""


async def _store(request: Request) -> Store:
    return request.app.state.store


async def _plant(request: Request) -> Plant:
    return request.app.state.plant


TheStore = Annotated[Store, Depends(_store)]
ThePlant = Annotated[Plant, Depends(_plant)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def cookie_name(settings: Settings) -> str:
    """Browsers share cookies between the ports of a host, and two homes may run side by side."""
    return f"mes_session_{tokens.digest(settings.app_url or '')[:8]}"


def check_origin(request: Request) -> None:
    """Refuse a change that another site's page asks for. Only the browser can set these headers."""
    if site := request.headers.get("sec-fetch-site"):
        ours = site == "same-origin"
    else:  # Over plain HTTP, browsers send only Origin.
        hosts = (request.headers.get("host"), urlsplit(request.app.state.store.settings.app_url or "").netloc)
        origin = request.headers.get("origin", "").partition("://")[2]
        ours = bool(origin) and origin in hosts
    if not ours:
        raise Forbidden("CROSS_SITE", "This request did not come from the app's own pages.")


def start_session(request: Request, response: Response, sha256: str | None) -> None:
    """Sign in with a token's SHA-256 (`tokens.digest`)."""
    store: Store = request.app.state.store
    check_origin(request)
    if not sha256 or not tokens.holder(store, sha256):
        raise NotSignedIn("UNAUTHORIZED", "The token or link is unknown, revoked or too old.")
    response.set_cookie(
        cookie_name(store.settings),
        signin.sign(store.settings, "session", sha256),
        max_age=signin.LIFETIME_SECONDS["session"],
        httponly=True,
        secure=request.headers.get("origin", "").startswith("https:"),
    )


def end_session(request: Request, response: Response) -> None:
    check_origin(request)
    response.delete_cookie(cookie_name(request.app.state.store.settings))


def caller(request: Request, store: TheStore, bearer: _Bearer) -> Caller:
    found = None
    if bearer:
        found = tokens.holder(store, tokens.digest(bearer.credentials))
    elif sha256 := signin.verify(store.settings, "session", request.cookies.get(cookie_name(store.settings), "")):
        if request.method not in ("GET", "HEAD"):
            check_origin(request)
        found = tokens.holder(store, sha256)
    if found is None:
        raise NotSignedIn("UNAUTHORIZED", "Send a token that is in force, as `Authorization: Bearer …`.")
    request.state.caller = found
    return found


SignedIn = Annotated[Caller, Depends(caller)]


def _allowed(action: Action) -> Any:
    async def allowed(who: SignedIn) -> Caller:
        who.require(action)
        return who

    return Depends(allowed)


Reader = Annotated[Caller, _allowed(Action.READ)]
Uploader = Annotated[Caller, _allowed(Action.UPLOAD)]
Corrector = Annotated[Caller, _allowed(Action.CORRECT)]
Admin = Annotated[Caller, _allowed(Action.ADMIN)]
