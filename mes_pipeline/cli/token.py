"""`mes token`: create, list and revoke the API's tokens."""

import sys
from typing import Annotated

from cyclopts import App, Parameter

from mes_pipeline.cli.terminal import Json, print_json, print_table
from mes_pipeline.model.access import Action
from mes_pipeline.model.files import ITEMS
from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import MesError
from mes_pipeline.storage import tokens
from mes_pipeline.storage.store import open_store

app = App(name="token", help="Create, list and revoke API tokens.")


@app.command
def create(
    name: str,
    /,
    *,
    action: Annotated[list[Action], Parameter(negative="", consume_multiple=True)],
    source: Annotated[list[str] | None, Parameter(negative="", consume_multiple=True)] = None,
    json: Json = False,
) -> None:
    """Print a new token. It can't be shown again.

    Parameters
    ----------
    name
        The person or line PC that holds it. Corrections are recorded under this name.
    action
        What it may do. May be repeated.
    source
        Only these sources. May be repeated. By default, all.
    """
    if source is not None:
        known = [*load_plant().sources, ITEMS]
        if unknown := [each for each in source or [""] if each not in known]:
            raise MesError(f'There is no source "{unknown[0]}". The sources are: {", ".join(known)}.')
    token = tokens.create(open_store(), name, action, source)
    if json:
        print_json({"name": name, "token": token, "actions": action, "sources": source})
    else:
        print("Keep this token now: it can't be shown again.", file=sys.stderr)
        print(token)


@app.command(name="list")
def list_tokens(*, json: Json = False) -> None:
    """List the tokens' names and scopes."""
    found = tokens.listing(open_store())
    if json:
        print_json(found)
        return
    rows = [
        (
            each["name"],
            ",".join(each["actions"]),
            ",".join(each["sources"] or ["all"]),
            each["created_at"],
            each["revoked_at"],
        )
        for each in found
    ]
    print_table(("name", "actions", "sources", "created (UTC)", "revoked (UTC)"), rows)


@app.command
def revoke(name: str, /) -> None:
    """End a token, and every browser session that was started with it."""
    tokens.revoke(open_store(), name)
    print(f'The token "{name}" is revoked.')
