import ast
import re

from helpers import ROOT

import hf_lowres as lowres

LAYERS = [
    {"cores", "errors", "files", "hardware"},
    {"corpus", "languages", "families"},
    {"vocabulary", "noise"},
    {"collators"},
    {"generation", "evaluation", "hub"},
    {"trainers"},
    {"recipes"},
    {"cli"},
]
PACKAGE = ROOT / "hf_lowres"


def layer(name):
    return next(number for number, names in enumerate(LAYERS) if name in names)


def test_imports_point_down_the_layers():
    for file in PACKAGE.glob("*/*.py"):
        for imported in re.findall(r"from hf_lowres\.(\w+)", file.read_text("utf-8")):
            assert layer(imported) <= layer(file.parent.name), file


def test_type_checkers_see_every_public_name():
    nodes = ast.walk(ast.parse((PACKAGE / "__init__.py").read_text("utf-8")))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("hf_lowres")]
    assert {alias.name for node in imports for alias in node.names} == set(lowres.__all__)


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                    page,
                    anchor,
                )


def test_the_reference_names_everything_public():
    assert set(lowres.__all__) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/reference.md").read_text("utf-8")))
