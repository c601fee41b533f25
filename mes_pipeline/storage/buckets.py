"""The landing bucket, which is an inbox, and the raw bucket, which is the archive. Plain S3 calls only."""

import base64
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from typing import IO, Any, cast
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.deleteobjects import DeleteObject
from minio.error import InvalidResponseError, S3Error, ServerError
from minio.versioningconfig import VersioningConfig

from mes_pipeline.model.problems import MesError
from mes_pipeline.model.settings import Settings
from mes_pipeline.storage.outages import Outage, StorageError

RAW_FILES = "v1/files/"
_ARRIVAL = "%Y%m%dT%H%M%S.%fZ"
_PART_BYTES = 16 * 1024 * 1024


class Missing(MesError):
    """No such object or version."""


class Unreadable(MesError):
    """An object of the raw bucket that is not as the pipeline writes them."""


@dataclass(frozen=True)
class Landed:
    """One version of one key of the landing bucket."""

    key: str
    version: str | None
    arrived_at: datetime
    size: int
    is_file: bool = True
    """False for a delete marker and for the empty object that S3 browsers write for a folder."""

    @property
    def source(self) -> str:
        return self.key.partition("/")[0]

    @property
    def path(self) -> str:
        return self.key.partition("/")[2] or self.source


@dataclass(frozen=True)
class RawFile:
    """All that the raw bucket records of a file beside its bytes."""

    id: str
    source: str
    path: str
    sha256: str
    size: int
    day: date
    arrived_at: datetime

    @property
    def raw_key(self) -> str:
        # The name is there for people who browse the bucket. The whole path may not fit a key, so it is metadata.
        name = "".join(c if c.isalnum() or c in "._-" else "_" for c in self.path.rpartition("/")[2][-48:])
        return f"{RAW_FILES}{self.day}/{self.source}/{self.arrived_at.astimezone(UTC):{_ARRIVAL}}_{self.id}_{name}"

    @staticmethod
    def id_in(raw_key: str) -> str:
        return raw_key.rpartition("/")[2].partition("_")[2][:32]


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        if error.code in ("NoSuchKey", "NoSuchVersion"):
            raise Missing(f"{error.object_name} is not in the bucket {error.bucket_name}") from None
        transient = error.response.status >= 500 or error.response.status in (408, 429)
        raise (Outage if transient else StorageError)(f"The S3 server answered {error.code}: {error.message}") from None
    except (urllib3.exceptions.HTTPError, ServerError, InvalidResponseError) as error:
        raise Outage(f"The S3 server is not available: {error}") from None


class Buckets:
    def __init__(self, settings: Settings) -> None:
        url = urlsplit(settings.s3_url)
        # The client's own pool waits 300 s, five times over. A server that is starting may never answer a request, and
        # files must flow again within a minute.
        pool = urllib3.PoolManager(
            timeout=urllib3.Timeout(connect=5, read=20),
            retries=urllib3.Retry(total=1),
            maxsize=16,
            ca_certs=settings.s3_ca_file and os.fspath(settings.s3_ca_file),
        )
        self._client = Minio(
            url.netloc,
            access_key=settings.s3_access_key,
            secret_key=settings.s3_secret_key,
            secure=url.scheme == "https",
            region=settings.s3_region,
            http_client=pool,
        )
        self.landing = settings.landing_bucket
        self.raw = settings.raw_bucket

    @_translated()
    def prepare(self) -> None:
        for bucket in (self.landing, self.raw):
            if not self._client.bucket_exists(bucket):
                self._client.make_bucket(bucket)
        if not self.landing_is_versioned():
            self._client.set_bucket_versioning(self.landing, VersioningConfig("Enabled"))

    @_translated()
    def landing_is_versioned(self) -> bool:
        return self._client.get_bucket_versioning(self.landing).status == "Enabled"

    @_translated()
    def put(
        self, bucket: str, key: str, data: bytes | IO[bytes], size: int = -1, metadata: Mapping[str, str] | None = None
    ) -> str | None:
        """Returns the new version's id, where the bucket is versioned."""
        if isinstance(data, bytes):
            size = len(data)
            data = io.BytesIO(data)
        headers = cast(Any, metadata)
        return self._client.put_object(
            bucket, key, cast(Any, data), size, metadata=headers, part_size=_PART_BYTES
        ).version_id

    def chunks(self, bucket: str, key: str, version: str | None = None) -> Iterator[bytes]:
        with _translated():
            response = self._client.get_object(bucket, key, version_id=version)
            try:
                yield from response.stream(1024 * 1024, decode_content=False)
            finally:
                response.close()
                response.release_conn()

    def get(self, bucket: str, key: str, version: str | None = None) -> bytes:
        return b"".join(self.chunks(bucket, key, version))

    def keys(self, bucket: str, prefix: str) -> Iterator[str]:
        with _translated():
            yield from (str(found.object_name) for found in self._client.list_objects(bucket, prefix, recursive=True))

    @_translated()
    def folders(self, bucket: str, prefix: str) -> list[str]:
        """The names right under this prefix."""
        found = self._client.list_objects(bucket, prefix)
        return [str(each.object_name).removeprefix(prefix).removesuffix("/") for each in found]

    @_translated()
    def remove(self, bucket: str, versions: Iterable[tuple[str, str | None]]) -> None:
        for error in self._client.remove_objects(bucket, (DeleteObject(key, version) for key, version in versions)):
            if error.code not in ("NoSuchKey", "NoSuchVersion"):
                raise Outage(f"The S3 server could not remove {error.name}: {error.message}")

    def deliver(self, source: str, path: str, data: bytes) -> str | None:
        return self.put(self.landing, f"{source}/{path}", data)

    @_translated()
    def landing_entries(self) -> list[str]:
        """The top of the landing bucket: folders, with their slash, and stray keys."""
        return sorted(
            {str(found.object_name) for found in self._client.list_objects(self.landing, include_version=True)}
        )

    def landed(self, prefix: str) -> Iterator[list[Landed]]:
        """Each key's versions, oldest first. Delete markers may come apart from them."""
        with _translated():
            listing = self._client.list_objects(self.landing, prefix, recursive=True, include_version=True)
            markers: list[Landed] = []
            for key, versions in groupby(_without_markers(listing, markers), lambda found: str(found.object_name)):
                history: list[Landed] = []
                for found in reversed(list(versions)):
                    arrived_at = found.last_modified
                    if history:  # The server's clock is too coarse to order quick overwrites; its listing is not.
                        arrived_at = max(arrived_at, history[-1].arrived_at + timedelta(microseconds=1))
                    is_file = bool(found.size) or not key.endswith("/")
                    history.append(Landed(key, found.version_id, arrived_at, found.size, is_file))
                yield history
            yield from ([marker] for marker in markers)

    def archive(self, file: RawFile, data: IO[bytes]) -> None:
        metadata = {"sha256": file.sha256, "path-base64": base64.b64encode(file.path.encode()).decode()}
        self.put(self.raw, file.raw_key, data, file.size, metadata)

    @_translated()
    def describe(self, raw_key: str) -> RawFile:
        """What `archive` recorded."""
        found = self._client.stat_object(self.raw, raw_key)
        metadata = cast(Mapping[str, str], found.metadata)
        try:
            day, source, name = raw_key.removeprefix(RAW_FILES).split("/")
            arrival, file_id, _ = name.split("_", 2)
            return RawFile(
                id=file_id,
                source=source,
                path=base64.b64decode(metadata["x-amz-meta-path-base64"]).decode(),
                sha256=metadata["x-amz-meta-sha256"],
                size=found.size or 0,
                day=date.fromisoformat(day),
                arrived_at=datetime.strptime(arrival, _ARRIVAL).replace(tzinfo=UTC),
            )
        except (KeyError, ValueError):
            raise Unreadable(f"{raw_key} lacks the key or the metadata of an archived file") from None


def _without_markers(listing: Iterable[Any], markers: list[Landed]) -> Iterator[Any]:
    # The client yields a page's delete markers after its versions, which would part a key that spans two pages.
    for found in listing:
        if found.is_delete_marker:
            markers.append(Landed(found.object_name, found.version_id, found.last_modified, 0, is_file=False))
        else:
            yield found
