"""The least that each account needs: the pipeline in the S3 server, and readers in MySQL."""

from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa
import urllib3
from minio import MinioAdmin
from minio.credentials import StaticProvider
from minio.error import MinioException

from mes_pipeline.model.settings import Settings
from mes_pipeline.storage.database import connect
from mes_pipeline.storage.migrate import VIEWS, prepare
from mes_pipeline.storage.outages import StorageError


def s3_policy(landing: str, raw: str) -> dict[str, Any]:
    buckets = [f"arn:aws:s3:::{name}" for name in (landing, raw)]
    on_buckets = ["CreateBucket", "ListBucket", "ListBucketVersions", "ListBucketMultipartUploads"]
    on_buckets += ["GetBucketLocation", "GetBucketVersioning", "PutBucketVersioning"]
    on_objects = ["GetObject", "GetObjectVersion", "PutObject", "DeleteObject", "DeleteObjectVersion"]
    on_objects += ["AbortMultipartUpload", "ListMultipartUploadParts"]
    return {
        "Version": "2012-10-17",
        "Statement": [
            {"Effect": "Allow", "Action": [f"s3:{action}" for action in actions], "Resource": resources}
            for actions, resources in ((on_buckets, buckets), (on_objects, [f"{name}/*" for name in buckets]))
        ],
    }


def _add_minio_user(settings: Settings, root_user: str, root_password: str) -> None:
    """Give the keys of `settings` the two buckets and nothing else."""
    url = urlsplit(settings.s3_url)
    root = StaticProvider(root_user, root_password)
    pool = urllib3.PoolManager(timeout=60, ca_certs=settings.s3_ca_file and str(settings.s3_ca_file))
    admin = MinioAdmin(endpoint=url.netloc, credentials=root, secure=url.scheme == "https", http_client=pool)
    try:
        admin.policy_add(settings.s3_access_key, policy=s3_policy(settings.landing_bucket, settings.raw_bucket))
        admin.user_add(settings.s3_access_key, settings.s3_secret_key)
        admin.policy_set(settings.s3_access_key, user=settings.s3_access_key)
    except (MinioException, urllib3.exceptions.HTTPError) as error:
        raise StorageError(f"MinIO did not take the pipeline's account: {error}") from None


def _quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def pipeline_grants(database: str, user: str) -> list[str]:
    return [f"GRANT ALL ON {_quoted(database)}.* TO {_quoted(user)}"]


def reader_grants(database: str, user: str) -> list[str]:
    """The views read the tables with the rights of the pipeline's account, so a reader needs none on them."""
    return [f"GRANT SELECT, SHOW VIEW ON {_quoted(database)}.{_quoted(view)} TO {_quoted(user)}" for view in VIEWS]


def _add_reader(admin_url: str, reader_url: str) -> None:
    reader, engine = sa.make_url(reader_url), connect(admin_url)
    try:
        with engine.begin() as connection:
            account = (reader.username, reader.password)
            connection.exec_driver_sql("CREATE USER IF NOT EXISTS %s IDENTIFIED BY %s", account)
            for grant in reader_grants(str(reader.database), str(reader.username)):
                connection.exec_driver_sql(grant)
    finally:
        engine.dispose()


def set_up(
    settings: Settings, mysql_admin_url: str | None, minio_root_password: str | None, minio_root_user: str = "root"
) -> None:
    """Migrate as the pipeline. A root account, where one is given, serves only to make the lesser ones."""
    if minio_root_password:
        _add_minio_user(settings, minio_root_user, minio_root_password)
    prepare(settings)
    if mysql_admin_url and settings.reader_database_url:
        _add_reader(mysql_admin_url, settings.reader_database_url)
