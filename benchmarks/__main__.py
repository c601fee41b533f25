"""`python -m benchmarks` runs the pipeline's measures; `python -m benchmarks NAME --help` tells one's options."""

from cyclopts import App

from benchmarks.answers import answers
from benchmarks.items import items
from benchmarks.latency import latency
from benchmarks.limits import limits
from benchmarks.pipeline import day, growth, odd, small
from benchmarks.readers import readers
from benchmarks.routes import routes
from benchmarks.upload import upload
from benchmarks.uploader import uploader

MEASURES = (day, small, odd, growth, latency, readers, limits, upload, uploader, items, answers, routes)


def _show(lines):
    for line in lines:
        print(f"  {line}", flush=True)


def everything():
    """Run every measure."""
    for measure in MEASURES:
        print(f"{measure.__name__}: {measure.__doc__}", flush=True)
        _show(measure())
    return ()


app = App(name="python -m benchmarks", default_command=everything, result_action=_show)
for _measure in MEASURES:
    app.command(_measure)
app()
