"""Start and follow runs through the Dagster webserver, which spares a command the import of Dagster.

Each day is launched as a run of its own: Dagster looks for new backfill objects only every 30 s.
"""

import time
import uuid
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import quote

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from mes_pipeline.model.problems import ConfigError, MesError
from mes_pipeline.model.settings import Settings
from mes_pipeline.storage.outages import Outage, patiently

TAG = "mes/reprocess"
"""`dagster.yaml` caps the runs that carry it."""

_UNREACHABLE = "DagsterUserCodeUnreachableError"
"""Dagster answers it with a 200 or a 500, depending on the call that met it."""
_GRAPH = (
    """{ assetNodes { assetKey { path } dependedByKeys { path } jobNames repository { name location { name } } } }"""
)
_LAUNCH = """mutation($run: ExecutionParams!) {
  launchRun(executionParams: $run) { __typename ... on Error { message } ... on LaunchRunSuccess { run { id } } } }"""
_JOBS = "{ repositoriesOrError { ... on RepositoryConnection { nodes { name location { name } jobs { name } } } } }"
_RUN = "query($id: ID!) { runOrError(runId: $id) { ... on Run { status tags { key value } } } }"
_RUNS = """query($tags: [ExecutionTag!], $outcomes: Boolean!) { runsOrError(filter: {tags: $tags}) { ... on Runs {
  results { status tags { key value } assetMaterializations @include(if: $outcomes) {
    assetKey { path } metadataEntries { label ... on IntMetadataEntry { intValue } } } } } } }"""


class _CodeAway(Outage):
    """The webserver answers, but not the code server, which restarts after each edit of the plant or a format."""

    def __init__(self) -> None:
        super().__init__("Dagster's code server is not available. Try again.")


@dataclass(frozen=True)
class Backfill:
    id: str
    url: str
    days: list[str]
    status: str = "started"
    """Then `completed` or `failed`."""
    days_done: int = 0
    files: Mapping[str, int] | None = None
    """By outcome, once it has ended."""


def ask(settings: Settings, query: str, **variables: Any) -> dict[str, Any]:
    if not settings.dagster_url:
        raise ConfigError("Start Dagster with `mes up`, or set MES_DAGSTER_URL to its webserver.")
    try:
        url = f"{settings.dagster_url.rstrip('/')}/graphql"
        answer = httpx.post(url, json={"query": query, "variables": variables}, timeout=60).raise_for_status().json()
    except httpx.HTTPError as error:
        if isinstance(error, httpx.HTTPStatusError) and _UNREACHABLE in error.response.text:
            raise _CodeAway from None
        raise Outage(f"Dagster is not available ({type(error).__name__}).") from None
    return dict(answer["data"])


def selector_of(settings: Settings, stations: Collection[str], *, archive: bool = False) -> dict[str, Any]:
    """The `ingest` job, from these stations' staging onward."""
    nodes = {tuple(node["assetKey"]["path"]): node for node in ask(settings, _GRAPH)["assetNodes"]}
    if not nodes:
        raise _CodeAway
    wanted: list[tuple[str, ...]] = [("staged", station) for station in stations]
    if missing := [key[1] for key in wanted if key not in nodes]:
        raise MesError(f'Dagster has no assets for the station "{missing[0]}". Reload its code location.')
    for key in wanted:  # Grows as it goes.
        wanted += [path for each in nodes[key]["dependedByKeys"] if (path := tuple(each["path"])) not in wanted]
    repository = nodes[wanted[0]]["repository"]
    keys = [key for key in wanted if "ingest" in nodes[key]["jobNames"]] + [("raw_files",)] * archive
    return {
        "repositoryLocationName": repository["location"]["name"],
        "repositoryName": repository["name"],
        "jobName": "ingest",
        "assetSelection": [{"path": key} for key in keys],
    }


def start_run(settings: Settings, selector: Mapping[str, Any], day: date, tags: Mapping[str, str]) -> str:
    pairs = [{"key": key, "value": value} for key, value in {**tags, "dagster/partition": str(day)}.items()]
    return _start(settings, f"the run of {day}", {"selector": selector, "executionMetadata": {"tags": pairs}})


def start_job(settings: Settings, job: str, config: Mapping[str, Any]) -> str:
    for repository in ask(settings, _JOBS)["repositoriesOrError"].get("nodes", ()):
        if {"name": job} in repository["jobs"]:
            place = {"repositoryLocationName": repository["location"]["name"], "repositoryName": repository["name"]}
            return _start(settings, job, {"selector": place | {"jobName": job}, "runConfigData": config})
    raise Outage(f"Dagster has not loaded the job {job}.")


def _start(settings: Settings, what: str, run: Mapping[str, Any]) -> str:
    answer = ask(settings, _LAUNCH, run=run)["launchRun"]
    # The job was there when the selector was made, so the webserver has since unloaded the code.
    if _UNREACHABLE in answer.get("message", "") or answer["__typename"] == "PipelineNotFoundError":
        raise _CodeAway
    if "run" not in answer:
        raise MesError(f"Dagster did not start {what}: {answer.get('message', answer['__typename'])}")
    return str(answer["run"]["id"])


def run_status(settings: Settings, run_id: str) -> str | None:
    run = ask(settings, _RUN, id=run_id)["runOrError"]
    return "QUEUED" if {"key": "dagster/will_retry", "value": "true"} in run.get("tags", ()) else run.get("status")


def launch(settings: Settings, days: Sequence[date], stations: Collection[str]) -> Backfill:
    once_loaded = Retrying(
        retry=retry_if_exception_type(_CodeAway),
        wait=wait_fixed(1),
        stop=stop_after_delay(settings.outage_seconds),
        reraise=True,
    )
    selector, id_ = once_loaded(selector_of, settings, stations), uuid.uuid4().hex[:8]
    for day in days:
        once_loaded(start_run, settings, selector, day, {TAG: id_})
    url = f"{settings.dagster_link}/runs?{quote('q[0]')}={quote(f'tag:{TAG}={id_}', safe='')}"
    return Backfill(id_, url, [str(day) for day in days])


def follow(settings: Settings, backfill: Backfill) -> Iterator[Backfill]:
    """The backfill's state, again and again until it has ended."""

    def runs(*, outcomes: bool) -> list[dict[str, Any]]:
        tags = [{"key": TAG, "value": backfill.id}]
        answer = patiently(lambda: ask(settings, _RUNS, tags=tags, outcomes=outcomes), settings.outage_seconds)
        return list(answer["runsOrError"]["results"])

    while len(ended := _ended(runs(outcomes=False))) < len(backfill.days):
        yield Backfill(backfill.id, backfill.url, backfill.days, days_done=len(ended))
        time.sleep(0.5)
    files: Counter[str] = Counter()
    for event in (event for run in runs(outcomes=True) for event in run["assetMaterializations"]):
        if event["assetKey"]["path"][0] == "published":
            counts = {entry["label"]: entry.get("intValue") for entry in event["metadataEntries"]}
            files += Counter({name[6:]: count for name, count in counts.items() if name.startswith("files_")})
    status = "completed" if set(ended.values()) == {"SUCCESS"} else "failed"
    yield Backfill(backfill.id, backfill.url, backfill.days, status, len(ended), dict(files))


def _ended(newest_first: list[dict[str, Any]]) -> dict[str, str]:
    """Day to status, for the days whose last run is over and won't be repeated."""
    last = {}
    for run in reversed(newest_first):
        tags = {tag["key"]: tag["value"] for tag in run["tags"]}
        last[tags["dagster/partition"]] = "QUEUED" if tags.get("dagster/will_retry") == "true" else run["status"]
    return {day: status for day, status in last.items() if status in ("SUCCESS", "FAILURE", "CANCELED")}
