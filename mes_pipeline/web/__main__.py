"""`python -m mes_pipeline.web`: serve the app on `MES_APP_LISTEN`, or else at the address in `MES_APP_URL`."""

import logging
import sys
from urllib.parse import urlsplit

import uvicorn

from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import ConfigError, MesError
from mes_pipeline.storage.store import open_store
from mes_pipeline.web.app import create_app


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("mes_pipeline").setLevel(logging.INFO)
    store = open_store()
    listen = store.settings.app_listen
    address = urlsplit(f"//{listen}" if listen else store.settings.app_url or "")
    if not address.hostname:
        raise ConfigError("Set MES_APP_URL to the app's address, such as http://127.0.0.1:8000.")
    app = create_app(store, load_plant())
    uvicorn.run(
        app,
        host=address.hostname,
        port=address.port or 80,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )


if __name__ == "__main__":
    try:
        main()
    except MesError as error:
        sys.exit(str(error))
