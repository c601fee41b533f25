"""An ASGI app on a real socket, in a thread of the test's own process."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from mes_pipeline_tests.live import wait_for


@contextmanager
def serving(app):
    """Gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_for(lambda: server.started, every=0.02)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
