"""The plant as it was when the code server started, so that a half-made edit of plant.toml reaches no run."""

import os
import pickle
from pathlib import Path

from mes_pipeline.model.plant import Plant, load_plant

_SNAPSHOT = "MES_SERVED_PLANT"


def pin_plant(folder: Path) -> None:
    """For this process and all that it starts."""
    snapshot = folder / "plant.pickle"
    snapshot.write_bytes(pickle.dumps(load_plant()))
    os.environ[_SNAPSHOT] = str(snapshot)


def served_plant() -> Plant:
    snapshot = os.environ.get(_SNAPSHOT)
    return pickle.loads(Path(snapshot).read_bytes()) if snapshot else load_plant()
