"""Answers that a browser saves and never shows, whatever is in them."""

from urllib.parse import quote

from fastapi import Response

from mes_pipeline.model.spreadsheets import MEDIA_TYPES

XLSX = MEDIA_TYPES["xlsx"]
BYTES = "application/octet-stream"


def download(name: str, data: bytes, media_type: str = BYTES) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, media_type=media_type, headers={"Content-Disposition": disposition})
