"""Install MySQL, MinIO and PostgreSQL from conda-forge, once for all of a user's homes."""

import asyncio
import fcntl
import os
import sys
from pathlib import Path

from mes_pipeline.model.problems import MesError

PACKAGES = ("mysql-server 8.4.*", "minio-server", "postgresql 17.*")


def programs_folder() -> Path:
    if chosen := os.environ.get("MES_PROGRAMS"):
        return Path(chosen).expanduser().absolute()
    # Root runs PostgreSQL as `nobody`, who can't enter root's home.
    cache = "/var/cache" if os.geteuid() == 0 else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(cache).expanduser() / "mes-pipeline" / "programs"


def installed_programs() -> Path:
    """The folder of the executables. Needs the network only the first time."""
    prefix = programs_folder()
    done = prefix / ".installed"
    if not done.exists():
        umask = os.umask(0o022)
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            with (prefix / ".installing").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not done.exists():
                    print(f"Installing MySQL, MinIO and PostgreSQL in {prefix} (100 MB, once)", file=sys.stderr)
                    asyncio.run(_install(prefix))
                    done.touch()
        except Exception as error:  # rattler's errors share no base class.
            raise MesError(
                f"The servers could not be installed in {prefix}: {error}\n"
                "Check the network, name a mirror of conda-forge in MES_CHANNEL, or see docs/install.md."
            ) from None
        finally:
            os.umask(umask)
    return prefix / "bin"


async def _install(prefix: Path) -> None:
    import rattler

    channel = os.environ.get("MES_CHANNEL") or "conda-forge"
    records = await rattler.solve([channel], PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":  # For an image, or a machine with no network.
    print(installed_programs().parent)
