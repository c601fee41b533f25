"""Signed stand-ins for a token: the code in a sign-in link, and the session cookie.

Each holds the token's SHA-256 and never the token, and works only while that token does.
"""

from typing import Literal

from itsdangerous import BadData, URLSafeTimedSerializer

from mes_pipeline.model.settings import Settings
from mes_pipeline.storage.tokens import digest

Purpose = Literal["link", "session"]
LIFETIME_SECONDS: dict[Purpose, int] = {"link": 24 * 3600, "session": 7 * 24 * 3600}


def _signer(settings: Settings, purpose: Purpose) -> URLSafeTimedSerializer:
    # Secrets that every copy of the app has, so that a session outlives a restart.
    return URLSafeTimedSerializer(f"{settings.admin_token} {settings.s3_secret_key}", salt=purpose)


def sign(settings: Settings, purpose: Purpose, sha256: str) -> str:
    return _signer(settings, purpose).dumps(sha256)


def verify(settings: Settings, purpose: Purpose, signed: str) -> str | None:
    """The token's SHA-256, unless this is forged or too old."""
    try:
        return str(_signer(settings, purpose).loads(signed.encode(errors="replace"), max_age=LIFETIME_SECONDS[purpose]))
    except BadData:
        return None


def signin_link(settings: Settings, token: str | None = None) -> str:
    """As the admin, unless a token is given. A browser sends no fragment, so no proxy's log can hold the code."""
    url, token = (settings.app_url or "").rstrip("/"), token or settings.admin_token
    return f"{url}/signin/link#{sign(settings, 'link', digest(token))}" if token else url
