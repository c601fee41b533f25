"""The table of commands. Each is imported only when it is called."""

import os
import sys

from cyclopts import App

from mes_pipeline.model.problems import MesError

COMMANDS = {
    "up": ("stack:up", "Start the servers, Dagster and the web app."),
    "down": ("stack:down", "Stop what `mes up` started."),
    "info": ("stack:info", "Show URLs, credentials and process ids."),
    "worker": ("stack:worker", "Take runs on a further machine."),
    "init": ("setup:init", "Write a starter plant.toml."),
    "migrate": ("setup:migrate", "Create or upgrade the database schema and the buckets."),
    "grants": ("setup:grants", "Print the rights to give on servers of your own."),
    "doctor": ("setup:doctor", "Check the configuration and the connections."),
    "formats": ("formats:formats", "List the formats."),
    "parse": ("formats:parse", "Read one file, with no server."),
    "simulate": ("simulate:simulate", "Write a simulated plant's reports."),
    "upload": ("upload:upload", "Send files or folders."),
    "status": ("files:status", "Show what became of files."),
    "retry": ("files:retry", "Read failed or rejected files again."),
    "cancel": ("files:cancel", "Stop a file before it is published."),
    "token": ("token:app", "Create, list and revoke API tokens."),
    "reprocess": ("reprocess:reprocess", "Read archived days again, or preview what that would change."),
    "trace": ("trace:trace", "Show everything known about a barcode."),
    "contain": ("contain:contain", "List the boards that match a lot, time window or measurement."),
    "yield": ("yields:yields", "Show first-pass, last-pass and rolled yield."),
    "spc": ("spc:spc", "Rank pads and test steps by process capability."),
    "import-items": ("items:import_items", "Import the item workbook."),
    "export-items": ("items:export_items", "Write the item workbook, or an empty template."),
    "close-opening": ("items:close_opening", "Close the opening stock document."),
    "verify": ("upkeep:verify", "Reconcile the buckets, the ledger and the published rows."),
    "rebuild": ("upkeep:rebuild", "Restore the data from the raw bucket into an empty database."),
}

app = App(name="mes", help="Get machine reports into the MES database, and trace any board.")
for _place, (_name, (_target, _help)) in enumerate(COMMANDS.items()):
    app.command(f"mes_pipeline.cli.{_target}", name=_name, help=_help, sort_key=_place)


def main() -> None:
    try:
        try:
            app()
        finally:
            sys.stdout.flush()  # Or a closed pipe would show only as Python exits.
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except MesError as error:
        from mes_pipeline.storage.outages import Outage

        hint = "\n`mes up` starts the servers, and `mes doctor` checks them." if isinstance(error, Outage) else ""
        sys.exit(f"{error}{hint}")
    except KeyboardInterrupt:
        sys.exit(130)
