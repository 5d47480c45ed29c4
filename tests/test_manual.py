"""The manual says what the product does. `python docs/generate.py` mends the first test."""

import re
import runpy
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_outputs_and_the_table_of_models_are_the_products(monkeypatch):
    monkeypatch.delenv("ZOO_CHECKPOINTS", raising=False)
    filled = runpy.run_path(str(ROOT / "docs/generate.py"))["filled"]
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    emptied = re.sub(r"(<!-- output -->\n```\n)(?:(?!```).*\n)*", r"\1", text)
    emptied = re.sub(r"(<!-- models -->\n)(?:\|.*\n)*", r"\1", emptied)
    assert emptied != text
    assert filled(emptied) == text


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    parsed = tokens(page)
    titles = (text.content for token, text in pairwise(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    links = [token.attrs.get("href") or token.attrs.get("src") for token in inline]
    broken = []
    for link in (link for link in links if link and "://" not in link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_every_file_that_the_manual_names_exists():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    folders = "|".join(path.name for path in [*ROOT.glob("zoo/*/"), *ROOT.glob("[a-z]*/")])
    named = set(re.findall(rf"[` ]((?:{folders})/[a-z0-9_/]+\.[a-z]+)[` \n]", text))
    assert "examples/gemm.cl" in named
    # The page on the architecture gives its paths below zoo/.
    assert {
        n for n in named if not (ROOT / n).exists() and not (ROOT / "zoo" / n).exists()
    } == set()


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []
