"""`mes simulate`: write a simulated plant's reports to a folder."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import MesError
from mes_pipeline.simulator.days import spi_day
from mes_pipeline.simulator.demo import DAYS, DEMO_PLANT, demo_barcode, demo_files


def simulate(
    folder: Path,
    *,
    days: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=366))] = DAYS,
    spi_files: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=86_400))] = None,
    pads: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100_000))] = 1376,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
) -> None:
    """Write a simulated plant's reports, laid out as in the landing bucket, and the plant.toml that reads them.

    Parameters
    ----------
    folder
        Where to write. It is created if need be.
    days
        How many whole days before today.
    spi_files
        Write only paste reports, this many a day, for a load test.
    pads
        Pads in each of those paste reports.
    seed
        Another seed gives those paste reports other barcodes and values.
    """
    plant = load_plant(DEMO_PLANT)
    now = datetime.now(plant.timezone)
    if spi_files:
        past = (now.date() - timedelta(days=back) for back in range(days, 0, -1))
        files = (
            ("line1-spi", f"simulated/{day}/{file.path}", file.data)
            for day in past
            for file in spi_day(day, spi_files, pads, seed)
        )
    else:
        files = (file for file in demo_files(plant, now, days))
    written = 0
    try:
        for source, path, data in files:
            target = folder / source / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)
            written += 1
        if not (folder / "plant.toml").exists():
            shutil.copyfile(DEMO_PLANT, folder / "plant.toml")
    except OSError as error:
        raise MesError(f"{folder} can't be written to: {error.strerror}") from None
    print(f"Wrote {written:,} simulated files to {folder}, a folder for each source.")
    if not spi_files and days >= DAYS:
        print(f"Once they are loaded, try: mes trace {demo_barcode(now)}")
