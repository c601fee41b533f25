"""The app, put together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from mes_pipeline.model.plant import Plant
from mes_pipeline.storage.store import Store
from mes_pipeline.web import errors, health, pages, signin_link
from mes_pipeline.web.api import corrections, files, items, quality, quality_exports, uploads
from mes_pipeline.web.gate import Gate

API_ROUTERS = [
    uploads.router,
    files.router,
    corrections.router,
    quality.router,
    quality_exports.router,
    items.router,
]


def create_app(store: Store, plant: Plant) -> FastAPI:
    refused = {"model": errors.ErrorBody, "description": "Refused; nothing was changed."}
    unavailable = {"model": errors.ErrorBody, "description": "A server is away. Repeat after `Retry-After` seconds."}
    app = FastAPIOffline(
        title="mes-pipeline",
        description="Deliver machine reports, learn what became of them, and trace any board.",
        version=version("mes-pipeline"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        responses={"4XX": refused, 503: unavailable},
        exception_handlers=dict.fromkeys(errors.HANDLED, errors.respond),
        # FastAPI's own spans and logs would export paths, which hold barcodes, and exceptions' messages.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.store, app.state.plant = store, plant
    app.add_middleware(Gate)
    app.include_router(health.router)
    app.include_router(signin_link.router)
    for router in API_ROUTERS:
        app.include_router(router, prefix="/api/v1")
    pages.install(app)
    return app
