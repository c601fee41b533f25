"""The pages on formats say what the code does."""

import re
from pathlib import Path

from mes_pipeline import formats
from mes_pipeline.cli.formats import parse
from mes_pipeline.formats.catalog import list_formats, load_format
from mes_pipeline.formats.declared.declaration import Declaration, Table
from mes_pipeline.model import dictionary
from mes_pipeline.model.problems import Code
from mes_pipeline.storage.views import VIEWS
from mes_pipeline_tests.formats.samples import Sample


def page(name):
    return (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")


def test_the_data_dictionary_is_current():
    assert page("data-dictionary.md") == dictionary.markdown(), "see the top of the page for how to write it anew"


def test_the_data_dictionary_has_the_columns_of_the_views():
    for name, (_, columns) in dictionary.VIEWS.items():
        assert {column.name for column in columns} == set(VIEWS[name].table.c.keys())


def test_every_format_and_error_code_is_listed():
    listed = dict(re.findall(r"(?m)^\| `([a-z0-9-]+)` \|.*\| (.*) \|$", page("formats.md")))
    assert listed == {each.name: each.checked_against for each in list_formats()}
    source = "".join(path.read_text(encoding="utf-8") for path in Path(formats.__file__).parent.rglob("*.py"))
    assert [code for code in Code if f"Code.{code}" in source and f"`{code}`" not in page("formats.md")] == []


def test_every_key_of_a_declaration_is_explained():
    keys = [*(Declaration.model_fields.keys() - {"table"}), *(f"table.{key}" for key in Table.model_fields)]
    assert [key for key in keys if f"`{key}`" not in page("add-a-machine.md")] == []


def test_the_examples_of_add_a_machine_work(tmp_path, monkeypatch, capsys):
    report, declaration, console, _, extension, function = re.findall(r"(?s)```\w+\n(.*?)```", page("add-a-machine.md"))
    (tmp_path / "formats").mkdir()
    files = {"leak-test.toml": declaration, "ours.toml": extension, "our_scale.py": function, "../LT-0042.csv": report}
    for name, text in files.items():
        (tmp_path / "formats" / name).write_text(text, encoding="utf-8")
    monkeypatch.setenv("MES_PLANT", str(tmp_path / "plant.toml"))
    parse(tmp_path / "LT-0042.csv", format="leak-test", timezone="Europe/Berlin")
    assert capsys.readouterr().out == console.partition("\n")[2]
    assert load_format("ours", tmp_path).version != load_format("spi-block-zh").version
    (weighed,) = Sample("our-scale", "a", b"B1 2026-03-01T08:00 41.5 OK\n", tmp_path).inspections()
    assert weighed["measurements"][0]["value"] == 41.5
