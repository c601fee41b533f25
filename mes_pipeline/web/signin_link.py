"""Where a sign-in link leads: a script hands over the link's fragment, and gets the session cookie for it."""

import base64
import hashlib
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import HTMLResponse

from mes_pipeline.web import signin
from mes_pipeline.web.access import TheStore, start_session

router = APIRouter(include_in_schema=False)

_SCRIPT = """
const body = JSON.stringify({code: location.hash.slice(1)});
history.replaceState(null, "", location.pathname);
fetch(location.pathname, {method: "POST", headers: {"Content-Type": "application/json"}, body})
  .then((answer) => location.replace(answer.ok ? "/" : "/signin"));
"""
_PAGE = f'<!doctype html><html lang="en"><title>Signing in</title><p>Signing in…</p><script>{_SCRIPT}</script></html>'
_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()


@router.get("/signin/link")
async def page() -> HTMLResponse:
    policy = f"default-src 'none'; connect-src 'self'; script-src 'sha256-{_HASH}'"
    return HTMLResponse(_PAGE, headers={"Content-Security-Policy": policy})


@router.post("/signin/link", status_code=204)
def redeem(request: Request, response: Response, store: TheStore, code: Annotated[str, Body(embed=True)]) -> None:
    start_session(request, response, signin.verify(store.settings, "link", code))
