"""The package imports what the table in docs/architecture.md allows, and nothing else."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/architecture.md").read_text()
PARTS = {
    path.relative_to(ROOT / "ctstore").parts[0].removesuffix(".py")
    for path in (ROOT / "ctstore").rglob("*.py")
} - {"__init__"}


def table(heading):
    """Each name in a section's first column, with the names in its last."""
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `([\w.]+)` \|.*?([^|]*)\|$", section, re.M)
    return {name: set(re.findall(r"`([\w./]+)`", last)) for name, last in rows}


FOLDERS, CONTRACTS, LIBRARIES = map(table, ("Folders", "Top-level modules", "Libraries"))


def imports(node, package):
    """The dotted names imported when the code runs, within functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{module}.{alias.name}" for alias in node.names)
    for_typing = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if for_typing else ast.iter_child_nodes(node):
        yield from imports(child, package)


IMPORTS = [
    (path.relative_to(ROOT / "ctstore"), name.split("."))
    for path in (ROOT / "ctstore").rglob("*.py")
    for name in imports(ast.parse(path.read_bytes()), ".".join(path.relative_to(ROOT).parent.parts))
]


def parts_used_by(part):
    return {
        name[1]
        for path, name in IMPORTS
        if path.parts[0].removesuffix(".py") == part and name[0] == "ctstore" and name[1:]
    } & PARTS - {part}


def test_the_page_lists_every_part():
    assert FOLDERS.keys() | CONTRACTS.keys() == PARTS


@pytest.mark.parametrize("part", FOLDERS)
def test_a_folder_imports_only_what_its_row_allows(part):
    assert not parts_used_by(part) - CONTRACTS.keys() - FOLDERS[part]


@pytest.mark.parametrize("part", CONTRACTS)
def test_a_top_level_module_imports_only_what_its_row_allows(part):
    assert not parts_used_by(part) - CONTRACTS[part]


def test_each_folder_imports_only_from_rows_below_its_own():
    order = list(FOLDERS)
    for place, part in enumerate(order):
        assert FOLDERS[part] <= set(order[place + 1 :]), part


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_stays_with_its_owners(library):
    users = {path for path, name in IMPORTS if name[0] == library}
    assert users
    assert not [path for path in users if not any(map(path.is_relative_to, LIBRARIES[library]))]
