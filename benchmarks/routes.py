"""Time every route of the app, the exports and the commands, on a small plant and on a large one."""

import statistics
import time
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from typing import Any

import httpx
from fastapi.routing import iter_route_contexts

from benchmarks import items
from benchmarks.mixed_plant import HALF_BAD, HUGE_PANEL, MANY_BOARDS, SPI, USUAL, factory_of, grow, huge_panel
from benchmarks.rig import Rig, rig
from mes_pipeline.ingest.preview import preview
from mes_pipeline.items.run import import_waiting
from mes_pipeline.model.files import WAITING
from mes_pipeline.quality import summaries
from mes_pipeline.simulator.days import spi_day
from mes_pipeline.simulator.spi import spoil
from mes_pipeline.web.app import create_app
from mes_pipeline.web.signin import signin_link
from mes_pipeline_tests.cli.imports import heavy_imports
from mes_pipeline_tests.factory import Factory
from mes_pipeline_tests.live import wait_for

API = "/api/v1"
_U7 = "component=U7&metric=volume_pct"
_BOARDS = "SELECT barcode FROM boards b JOIN inspections i ON i.id = b.inspection_id JOIN files f ON f.id = i.file_id"


class Stopwatch:
    """Makes requests, checks their status, and keeps their times under the requests' names."""

    def __init__(self, client: httpx.Client) -> None:
        self.client = client
        self.milliseconds: dict[str, float] = {}
        self.requested: set[tuple[str, str]] = set()
        self.names: dict[str, Any] = {}
        """What a request's `{name}` stands for."""

    def time(self, name: str, work: Callable[[], Any], *, repeat: bool = True) -> Any:
        """The median of up to five tries, as many as fit half a second."""
        samples: list[float] = []
        while not samples or (repeat and len(samples) < 5 and sum(samples) < 500):
            start, result = time.perf_counter(), work()
            samples.append((time.perf_counter() - start) * 1000)
        self.milliseconds[name] = statistics.median(samples)
        return result

    def __call__(self, request: str, status: int = 200, **body: Any) -> httpx.Response:
        """`request` is a method, a URL and any remark."""
        method, url, *_ = request.format(**self.names).split()
        response = self.time(request, partial(self.client.request, method, url, **body), repeat=method == "GET")
        assert response.status_code == status, (request, response.status_code, response.text[:500])
        self.requested.add((method, response.request.url.path))
        return response

    def get(self, *urls: str) -> None:
        for url in urls:
            self(f"GET {url}")


def left_out(factory: Factory, requested: set[tuple[str, str]]) -> set[str]:
    """The app's routes that none of these requests reached. The first route that matches one takes it."""
    routes = list(iter_route_contexts(create_app(factory.store, factory.plant).routes))
    table = [(method, route) for route in routes for method in (route.methods or set()) - {"HEAD"}]
    reached = {
        next((f"{method} {route.path}" for its, route in table if its == method and route.path_regex.match(path)), "")
        for method, path in requested
    }
    return {f"{method} {route.path}" for method, route in table} - reached


def _plumbing(ask: Stopwatch, running: Rig) -> None:
    ask.get("/health/live", "/health/ready", "/docs", "/docs/oauth2-redirect", "/openapi.json", "/static/app.js")
    ask.get("/signin", "/signin/link")
    ask("POST /signin/link", 204, json={"code": signin_link(running.stack.settings).partition("#")[2]})
    ask("POST /signin", 303, data={"token": running.stack.info["admin_token"]})
    ask("POST /signout", 303)


def _traces(ask: Stopwatch, factory: Factory) -> None:
    for name, day in {"usual": USUAL, "huge": HUGE_PANEL}.items():
        found = factory.rows(_BOARDS.replace("barcode", "barcode, file_id") + " WHERE day = :day LIMIT 1", day=day)
        ask.names[f"{name}_board"], ask.names[f"{name}_file"] = found[0]
        board, file = f"{{{name}_board}}", f"/files/{{{name}_file}}"
        ask.get(f"{API}/boards/{board}", f"/trace?barcode={board}", f"{API}{file}", f"{API}{file}/raw", file)
        ask.get(f"{file}/lines?line=1000", f"{file}/inspections/1", f"{file}/inspections/1/map")
    ask.get("/", "/trace?barcode=NOWHERE", f"{API}/boards?q=SIM", f"{API}/boards?q=nowhere")


def _figures(ask: Stopwatch) -> None:
    ask.get("/yield", f"{API}/yield?by=day,line,program", f"{API}/defects", f"{API}/spc/programs", "/control")
    for query in (f"program=SIM100-T&last_day={USUAL}", "program=SIM100-T", "program=SIM300&metric=value"):
        ask.names["worst"] = ask(f"GET {API}/spc/ranking?{query}").json()["rows"][0]["id"]
        ask.get(f"/control?{query}", f"{API}/spc/chart?{query}&points=5000&characteristic={{worst}}")
    ask(f"PUT {API}/spc/baseline?program=SIM101-B")
    ask(f"DELETE {API}/spc/baseline?program=SIM101-B", 204)
    ask("POST /control/freeze?program=SIM101-B", 303)
    ask("POST /control/unfreeze?program=SIM101-B", 303)


def _containment(ask: Stopwatch) -> None:
    day = f"since={MANY_BOARDS}&until={MANY_BOARDS}"
    ask.get("/containment", f"/containment?{day}", f"{API}/containment.csv?{day}", f"{API}/containment.xlsx?{day}")
    measured = (
        f"{_U7}&below=70",
        f"{_U7}&below=80",
        f"{_U7}&below=40",
        "metric=volume_pct&below=40",
        "component=r1&metric=value&above=112",
    )
    for query in (f"lot=SIM-{USUAL:%y%m%d}-1", "result=fail", f"route=either&until={USUAL}", *measured):
        ask(f"GET {API}/containment?{query}")


def _zips(ask: Stopwatch, factory: Factory) -> None:
    def finished() -> None:
        url = f"{API}/exports/{ask.names['export']}"
        wait_for(lambda: ask.client.get(url).json()["state"] not in ("queued", "running"), 600)

    barcodes = factory.column(f"{_BOARDS} WHERE day = :day LIMIT 50000", day=MANY_BOARDS)
    ask.names["export"] = ask(f"POST {API}/exports", 202, json={"barcodes": barcodes}).json()["id"]
    ask.time("the zip of that day's boards, through Dagster", finished, repeat=False)
    ask.get(f"{API}/exports/{{export}}", f"{API}/exports/{{export}}/download", "/containment/list/{export}")
    ask.get("/containment/list")
    started = ask("POST /containment/list", 303, data={"barcodes": barcodes[0]})
    ask.names["export"] = started.headers["location"].rpartition("/")[2]
    ask.time("the zip of one board, through Dagster", finished, repeat=False)


def _items(ask: Stopwatch, factory: Factory) -> None:
    count = factory.value("SELECT COUNT(*) FROM items")
    ask("POST /items/preview of every item", files={"file": ("items.xlsx", items.workbook(count))})
    book = f"code,name,programs,route\nPSU,Supply {time.time()},SIM100-T,spi; aoi; ict\nNAMELESS,,,\n"
    sent = ask(f"POST {API}/items/imports?wait=0", 202, files={"file": ("items.csv", book)})
    ask.names["import"] = sent.json()["id"]
    with factory.running() as run:
        import_waiting(run)
    ask.get("/items", "/items?text=nowhere", f"{API}/items", f"{API}/items/export", f"{API}/items/export?format=csv")
    ask.get("/items/imports/{import}", f"{API}/items/imports/{{import}}", f"{API}/items/imports/{{import}}/errors.xlsx")


def _files(ask: Stopwatch, factory: Factory) -> None:
    ask.get("/operations", "/operations?status=rejected", "/operations?name=nowhere", f"{API}/sources")
    ask.get(*(f"{API}/files?{query}" for query in ("limit=1000", "status=rejected", "name=nowhere", "name=_ok")))
    source, bad = f"{API}/sources/{SPI}", "/files/{bad}"
    ask(f"POST {source}/heartbeat", 204, json={"backlog": 0})
    pairs = factory.rows("SELECT path, sha256 FROM files LIMIT 1000")
    ask(f"POST {source}/files/known of 1,000", json={"files": [pair._asdict() for pair in pairs]})
    ask(f"POST {source}/files of 50,000 pads", 202, files={"file": (huge_panel().path, huge_panel().data)})
    new = factory.value("SELECT COUNT(*) FROM files")
    first, second = (spoil(file) for file in spi_day(HALF_BAD, 2, seed=new))
    for name, file in {"bad": first, "other": second}.items():
        ask.names[name] = ask(f"POST {source}/files", 422, files={"file": (file.path, file.data)}).json()["id"]
    factory.publish()
    ask.get(bad, f"{API}{bad}/errors.xlsx")
    key = ask(f"GET {API}{bad}/errors").json()["errors"][0]["key"]
    ask(f"POST {API}{bad}/retry-errors", 202, json={"corrections": [{"key": key, "value": "99"}], "reason": "typed"})
    key = ask.client.get(f"{API}/files/{ask.names['other']}/errors").json()["errors"][0]["key"]
    ask("POST /files/{other}", 303, data={f"cell:{key}": "99", "reason": "typed"})
    ask(f"POST {API}{bad}/cancel")
    ask(f"POST {API}{bad}/retry", 202)
    ask("POST /files/{other}/cancel", 303)
    ask(f"POST /operations/retry?name=D{HALF_BAD:%y%m%d}0000", 303)
    ask(f"POST {API}/files/retry of all", 202, json={})
    factory.publish()
    summaries.refresh(factory.store, factory.plant)
    assert not factory.rows(f"SELECT id FROM files WHERE status IN {tuple(map(str, WAITING))}")


def _preview(ask: Stopwatch, factory: Factory, day: date, name: str) -> None:
    work = partial(preview, factory.store, factory.plant, day, day, factory.plant.sources)
    effects = ask.time(f"the reprocessing preview of {name}", work, repeat=False).files
    assert effects["unchanged"] and not effects["changed"], effects


def time_all(running: Rig, client: httpx.Client) -> dict[str, float]:
    ask, factory = Stopwatch(client), factory_of(running)
    client.headers.update({"Authorization": f"Bearer {running.stack.info['admin_token']}"})
    client.headers["Sec-Fetch-Site"] = "same-origin"
    _plumbing(ask, running)
    _items(ask, factory)
    _traces(ask, factory)
    _figures(ask)
    _containment(ask)
    _zips(ask, factory)
    _files(ask, factory)
    _preview(ask, factory, HALF_BAD, "a day with half its files bad")
    _preview(ask, factory, HUGE_PANEL, "50,000 pads")
    assert not (missing := left_out(factory, ask.requested)), f"Not timed: {sorted(missing)}"
    return ask.milliseconds


def commands(running: Rig) -> Iterator[str]:
    file, watch = next(spi_day(USUAL, 2)), Stopwatch(httpx.Client())
    (running.stack.folder / file.path).write_bytes(file.data)
    barcode = running.stack.sql(f"{_BOARDS} WHERE day = :day LIMIT 1", day=USUAL)[0].barcode
    for command in (["--help"], ["trace", barcode], ["parse", file.path, "--format", file.format]):
        log = running.stack.mes(*command, PYTHONPROFILEIMPORTTIME="1").stderr
        watch.time("run", partial(running.stack.mes, *command))
        heavy = ", ".join(sorted(heavy_imports(log))) or "nothing heavy"
        yield f"mes {command[0]}: {watch.milliseconds['run']:,.0f} ms, and it imports {heavy}"


def routes(*, size: float = 1) -> Iterator[str]:
    """Every route, page and export, the preview and three commands. A plant of size 1 has 3 million pads."""
    with rig() as running, httpx.Client(base_url=running.stack.info["app_url"], timeout=600) as client:
        yield f"small: {grow(running, 0.02, seed=1)}"
        small = time_all(running, client)
        yield f"large: {grow(running, size, seed=2)}"
        large = time_all(running, client)
        yield f"{'small':>8} {'large':>8}  milliseconds"
        yield from (f"{small[name]:8,.0f} {large[name]:8,.0f}  {name}" for name in large)
        yield from commands(running)
