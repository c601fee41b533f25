"""Requests at and past each limit of the API. The cap is on the server."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx

from benchmarks.limits_cap import CAP_SECONDS, OVER, capped
from benchmarks.limits_files import SOURCE, served
from benchmarks.limits_reports import CASES
from benchmarks.limits_workbooks import full_csv
from benchmarks.readers import FILES
from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.quality.exports import MAX_BARCODES
from mes_pipeline.web.gate import MAX_JSON_BYTES, MAX_JSON_VALUES
from mes_pipeline_tests.factory import Factory

_PAGE = 1000
_SPI = f"/sources/{SOURCE}/files"
_KNOWN = f"{_SPI}/known"
Ask = Callable[[], httpx.Response]


def _told(asks: list[Ask], at_once: int = 4) -> str:
    with ThreadPoolExecutor(at_once) as pool:
        statuses = Counter(answer.status_code for answer in pool.map(lambda ask: ask(), asks))
    return ", ".join(f"{count:,} times {status}" if count > 1 else str(status) for status, count in statuses.items())


def _filled(start: bytes, part: bytes, end: bytes) -> bytes:
    return start + part * ((MAX_JSON_BYTES - len(start + end)) // len(part)) + end


def _cases(client: httpx.Client) -> Iterator[tuple[str, list[Ask]]]:
    def send(url: str, name: str, data: bytes, **form: str) -> Ask:
        return partial(client.post, url, files={"file": (name, data)}, data=form)

    def post(url: str, body: object) -> Ask:
        content = body if isinstance(body, bytes | Iterator) else json.dumps(body)
        return partial(client.post, url, content=content, headers={"Content-Type": "application/json"})

    name, largest = CASES["a paste report of the largest size"][1]()
    yield "four of the largest reports at once", [send(_SPI, name, largest, path=f"{n}/{name}") for n in range(4)]
    yield "an upload of the largest size", [send(_SPI, name, bytes(MAX_FILE_BYTES))]
    yield "one byte more", [send(_SPI, name, bytes(MAX_FILE_BYTES + 1))]
    yield (
        "a path of 1,024 bytes, and of one more",
        [send(_SPI, name, b"", path=f"{'x/' * 503}{'y' * n}.csv") for n in (1, 2)],
    )
    yield "a dry run of the largest workbook", [send("/items/imports", "a", full_csv(), dry_run="1")]

    yield "JSON of the largest size", [post(_KNOWN, _filled(b'{"files": []', b" ", b"}"))]
    yield "one byte more of JSON", [post(_KNOWN, b" " * (MAX_JSON_BYTES + 1))]
    yield "a gigabyte of unstated length", [post(_KNOWN, (b" " * 2**20 for _ in range(1024)))]
    yield "JSON nested without end", [post(_KNOWN, _filled(b"", b"[", b""))]
    for url, field in ((_KNOWN, "files"), ("/files/retry", "status"), ("/exports", "barcodes")):
        yield f"JSON of empty objects as {field}", [post(url, _filled(b'{"%s":[' % field.encode(), b"{},", b"{}]}"))]
    yield "the most values, all wrong", [post("/exports", {"barcodes": [{}] * MAX_JSON_VALUES})]
    unknown = b"{%s}" % b",".join(b'"%x":0' % n for n in range(MAX_JSON_BYTES // 10))
    yield "JSON of unknown fields", [post("/files/retry", unknown)]
    pairs = [{"path": f"{n:x>250}", "sha256": "0" * 64} for n in range(_PAGE + 1)]
    yield "the most files asked after, and one more", [post(_KNOWN, {"files": pairs[n:]}) for n in (1, 0)]
    yield "one barcode too many", [post("/exports", {"barcodes": [f"M{n}" for n in range(MAX_BARCODES + 1)]})]

    name, data = FILES["spi-block-zh"](1)
    bad = send(_SPI, name, data[:2000] + re.sub(rb"\.\d", b".O", data[2000:]))().json()
    cells = [{"key": error["key"], "value": "1"} for error in bad["errors"]]
    correct = f"/files/{bad['id']}/retry-errors"
    for name, asked in {
        "a correction of every listed error": cells,
        "the largest correction, of unknown keys": [{"key": f"{n:x>1000}", "value": "1" * 1000} for n in range(_PAGE)],
        "one cell more": [{"key": str(n), "value": "1"} for n in range(_PAGE + 1)],
    }.items():
        yield name, [post(correct, {"corrections": asked, "reason": "limits"})]
    for url in ("/files", f"/files/{bad['id']}/errors", "/items"):
        pages = [partial(client.get, url, params={"limit": limit}) for limit in (_PAGE, _PAGE + 1)]
        yield f"the largest page of {url.rpartition('/')[2]}, and one more", pages
    yield "101 polls of one URL", [partial(client.get, f"/files/{bad['id']}")] * 101
    yield "1,001 polls of different ones", [partial(client.get, f"/files/{n:032}") for n in range(1001)]


def api(factory: Factory) -> Iterator[str]:
    with served(factory, "client") as (line, token):
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=f"{line.url}/api/v1", headers=headers, timeout=2 * CAP_SECONDS) as client:
            for name, asks in _cases(client):
                yield (found := capped(f"API, {name}", line.api.running.pid, partial(_told, asks)))
                if OVER in found:
                    line.api.kill()
                    line.start_api()
