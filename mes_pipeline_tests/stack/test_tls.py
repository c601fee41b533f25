"""TLS to real servers that accept nothing else."""

import subprocess
from pathlib import Path

import pytest

from mes_pipeline.model.settings import Settings
from mes_pipeline.stack import servers
from mes_pipeline.stack.children import stop
from mes_pipeline.stack.home import open_home
from mes_pipeline.stack.programs import installed_programs
from mes_pipeline.storage.outages import Outage, patiently
from mes_pipeline.storage.store import open_store


def certify(folder):
    folder.mkdir(parents=True)
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "private.key", "-out", "public.crt"]
    openssl = installed_programs() / "openssl"
    subprocess.run([openssl, "req", "-x509", *key, *subject], cwd=folder, check=True, capture_output=True)
    return folder / "public.crt"


@pytest.fixture(scope="module")
def open_with(tmp_path_factory):
    """Opens the store, trusting the servers' certificate or a stranger's."""
    folder = tmp_path_factory.mktemp("tls")
    own, strangers = certify(folder / "run" / "certs"), certify(folder / "stranger")
    options = f"ssl_cert = {own}\nssl_key = {own.with_name('private.key')}\nrequire_secure_transport = ON"
    (folder / "mysql.cnf").write_text(f"[mysqld]\n{options}\n")
    with open_home(folder) as home:
        mysql, minio = servers.mysql(home), servers.minio(home)

        def open_with(*, trusted):
            authority = own if trusted else strangers
            settings = Settings(
                plant=Path(),
                database_url=f"{mysql.env['MES_DATABASE_URL']}?ssl_ca={authority}",
                s3_url=minio.env["MES_S3_URL"].replace("http:", "https:"),
                s3_access_key=minio.env["MES_S3_ACCESS_KEY"],
                s3_secret_key=minio.env["MES_S3_SECRET_KEY"],
                s3_ca_file=authority,
            )
            return open_store(settings)

        try:
            minio.child.start()
            mysql.child.start()
            mysql.child.wait_ready()
            patiently(open_with(trusted=True).buckets.prepare, 120)
            yield open_with
        finally:
            stop([mysql.child, minio.child])


def test_both_connections_are_encrypted(open_with):
    store = open_with(trusted=True)
    store.buckets.put("raw", "a", b"bytes")
    assert store.buckets.get("raw", "a") == b"bytes"
    with store.engine.connect() as connection:
        assert connection.exec_driver_sql("SHOW STATUS LIKE 'Ssl_version'").one()[1].startswith("TLS")
    store.engine.dispose()


def test_a_server_with_another_certificate_is_refused(open_with):
    store = open_with(trusted=False)
    with pytest.raises(Outage, match="CERTIFICATE_VERIFY_FAILED"):
        store.engine.connect()
    with pytest.raises(Outage, match="CERTIFICATE_VERIFY_FAILED"):
        store.buckets.get("raw", "a")
