"""The docs name every command and setting, and their links lead somewhere."""

import re
from pathlib import Path

from mes_pipeline.cli.main import COMMANDS
from mes_pipeline.model.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
TEXT = "\n".join(PAGES.values())


def test_every_command_is_documented():
    assert [name for name in COMMANDS if f"mes {name}" not in TEXT] == []


def test_every_setting_is_documented():
    assert [name for name in Settings.model_fields if f"MES_{name.upper()}" not in TEXT] == []


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / name).resolve() if name else page
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
