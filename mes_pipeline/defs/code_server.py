"""Dagster's gRPC code server, with run workers forked from a process that has done their imports.

`python -m mes_pipeline.defs.code_server PORT` stands in for `dagster api grpc`, which starts each worker from nothing.
"""

import logging
import multiprocessing
import multiprocessing.forkserver
import os
import sys
import threading
from pathlib import Path

from mes_pipeline.defs.served_plant import pin_plant
from mes_pipeline.model.problems import ConfigError


def serve(port: int) -> None:
    pin_plant(Path(os.environ["DAGSTER_HOME"]))
    # Before Dagster's imports, so that it loads while this process does. It has no connections to hand down.
    workers = multiprocessing.get_context("forkserver")
    workers.set_forkserver_preload(["mes_pipeline.defs.preload"])
    multiprocessing.forkserver.ensure_running()

    from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
    from dagster._core.utils import FuturesAwareThreadPoolExecutor
    from dagster._grpc.server import DagsterApiServer, DagsterGrpcServer

    stopped, logger, threads = threading.Event(), logging.getLogger("code_server"), FuturesAwareThreadPoolExecutor(16)
    definitions = LoadableTargetOrigin(executable_path=sys.executable, module_name="mes_pipeline.defs.definitions")
    api = DagsterApiServer(stopped, logger, threads, definitions, location_name="mes_pipeline")
    # Dagster has no setting for this. All else, such as cancelling a run and noticing its crash, stays Dagster's.
    api._mp_ctx = workers  # type: ignore[assignment]
    DagsterGrpcServer(stopped, api, logger, threads, host="127.0.0.1", port=port).serve()


if __name__ == "__main__":
    try:
        serve(int(sys.argv[1]))
    except ConfigError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:  # Dagster turns SIGTERM into this.
        pass
