"""The manual leaves no command, recipe or column name out, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer.main

from qindex.cli.app import app
from qindex.io import roles
from qindex.io.roles import Role
from tests.conftest import ROOT
from tests.tiny import RECIPES

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("data/README.md")]
COMMANDS = typer.main.get_command(app).commands


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page, language):
    blocks = re.findall(f"```{language}\n(.*?)```", read(page), re.DOTALL)
    assert blocks
    return blocks


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    manual = "".join(
        read(f"docs/{page}.md") for page in ("commands", "training", "recipes", "serving")
    )
    assert f"## qindex {name}\n" in manual
    assert f"Example: qindex {name}" in COMMANDS[name].help
    flags = [flag for option in COMMANDS[name].params for flag in option.opts if flag[0] == "-"]
    assert [flag for flag in flags if not re.search(f"{flag}(?![\\w-])", manual)] == []


def test_every_recipe_is_documented_and_the_example_loads():
    assert [name for name in RECIPES.names if f"`{name}`" not in read("docs/recipes.md")] == []
    Path("recipe.toml").write_text(examples("docs/recipes.md", "toml")[0])
    assert RECIPES.load("recipe.toml").architecture.cell == "gru"


def test_every_column_name_is_documented():
    names = [name for role in vars(roles).values() if isinstance(role, Role) for name in role.names]
    assert [name for name in names if name not in read("docs/files.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / Path(file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
