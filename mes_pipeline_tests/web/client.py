"""The app on a test's own plant, and the few requests that most tests make."""

from datetime import datetime, timedelta

from fastapi.testclient import TestClient

from mes_pipeline.model.access import Action
from mes_pipeline.simulator import spi
from mes_pipeline.storage import tokens
from mes_pipeline.web.app import create_app

AT = datetime(2026, 12, 1, 8, 30)


def report(number=0):
    """Three pads on one board."""
    return spi.spi_file(AT + timedelta(minutes=number), [f"B{number:05}"], {"U7": 101, "R1": 100, "C2": 98})


def bearer(factory, name, *actions, sources=None):
    token = tokens.create(factory.store, name, [Action(action) for action in actions], sources)
    return {"Authorization": f"Bearer {token}"}


class Api(TestClient):
    def __init__(self, factory):
        app = create_app(factory.store, factory.plant)
        super().__init__(app, base_url="http://testserver/api/v1", headers=bearer(factory, "ada", "admin"))

    def upload(self, file, source="line1-spi", path=None, **more):
        form = {"path": file.path if path is None else path}
        return self.post(f"/sources/{source}/files", files={"file": ("upload", file.data)}, data=form, **more)

    def id_of(self, file, **more):
        return self.upload(file, **more).json()["id"]

    def status(self, file_id):
        return self.get(f"/files/{file_id}").json()

    def errors(self, file_id, **query):
        return self.get(f"/files/{file_id}/errors", params=query).json()["errors"]

    def correct(self, file_id, values, reason="read off the machine's screen"):
        cells = [{"key": key, "value": value} for key, value in values.items()]
        return self.post(f"/files/{file_id}/retry-errors", json={"corrections": cells, "reason": reason})


def refusal(response):
    return response.status_code, response.json()["error"]["code"]
