"""OpenTelemetry: an upload starts or continues a trace, and the run's steps on that file join it.

Unless an OTLP endpoint is set, nothing is imported and nothing is exported.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.trace import Span

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


@cache
def provider() -> "TracerProvider | None":
    if not any(map(os.environ.get, _ENDPOINTS)):
        return None
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    found = TracerProvider(
        resource=Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME") or "mes-pipeline"})
    )
    # A run waits for its last export, and must not wait long for a collector that is away.
    exporter = OTLPSpanExporter(timeout=float(os.environ.get("OTEL_EXPORTER_OTLP_TIMEOUT") or 2))
    found.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=20_000))
    return found


def flush() -> None:
    """For the end of a run, whose process exits without running exit handlers."""
    if found := provider():
        found.force_flush()


@contextmanager
def _span(tracing: "TracerProvider", name: str, parent: str | None, attributes: dict[str, Any]) -> Iterator["Span"]:
    from opentelemetry.trace import StatusCode
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    context = TraceContextTextMapPropagator().extract({"traceparent": parent or ""})
    span = tracing.get_tracer("mes_pipeline").start_span(name, context, attributes=attributes)
    try:
        yield span
    except Exception as error:  # Its message may quote the file.
        span.set_status(StatusCode.ERROR, type(error).__name__)
        raise
    finally:
        span.end()


@contextmanager
def upload(source: str, parent: str | None) -> Iterator[str | None]:
    """Gives the `traceparent` to store with the file."""
    if not (tracing := provider()):
        yield None
        return
    with _span(tracing, "upload", parent, {"mes.source": source}) as span:
        ids = span.get_span_context()
        yield f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"


@contextmanager
def step(name: str, files: Sequence[Any]) -> Iterator[None]:
    """A span in the trace of each file that has one. Files are worked on in batches, so it lasts as the batch does."""
    with ExitStack() as spans:
        for file in files:
            if file.traceparent and (tracing := provider()):
                file_id = file.file_id if hasattr(file, "file_id") else file.id
                attributes = {"mes.source": file.source, "mes.file_id": file_id, "mes.batch_files": len(files)}
                spans.enter_context(_span(tracing, name, file.traceparent, attributes))
        yield
