"""What the manual points at exists."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FOLDERS = "|".join(
    (
        r"\.ci",
        "benchmarks",
        "brain",
        "bus",
        "deploy",
        "docs",
        "examples",
        "onboard",
        "protocols",
        "tests",
        "toddle",
    )
)
SOURCE_PATH = re.compile(rf"(?<![\w/~.-])(?:{FOLDERS})/[\w./*-]*(?:/|\.\w+|\*)(?![\w/*-])")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_every_relative_link_and_anchor_exists(page):
    links = [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]
    assert [link for link in links if not leads_somewhere(page, link)] == []


@each_page
def test_every_source_path_and_benchmark_exists(page):
    text = page.read_text("utf-8")
    paths = SOURCE_PATH.findall(text)
    paths += [f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.([a-z_]+)", text)]
    assert [path for path in paths if not any(ROOT.glob(path))] == []
