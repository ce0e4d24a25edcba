"""The timeline, the course and the glossary keep up with the chapters."""

import re

import pytest
from pybtex.database import parse_file

from lib._paths import ROOT
from tests.test_chapters import LESSONS

APPENDIX = ROOT / "chapters" / "appendix"
TOOLBOX = [page for page in ROOT.glob("chapters/toolbox/*.md") if page.stem != "index"]
HISTORIES = {"longdetour", "mitchell2026", "minsky1988", "domingos2015"}  # they date others' work


def read_page(name):
    return (APPENDIX / f"{name}.md").read_text(encoding="utf-8")


def find_links(text):
    return [(APPENDIX / path).resolve() for path in re.findall(r"\]\(([^)#]+\.md)", text)]


def parse_definitions(text):
    return re.findall(r"(?m)^(.+)\n: (.+(?:\n  .+)*)", text)


def test_the_course_assigns_every_page_once():
    readings = re.findall(r"(?m)^- \*\*(?:Core|Optional):.+(?:\n  .+)*", read_page("course"))
    assigned = [page for page in find_links("".join(readings)) if page.exists()]
    assert sorted(assigned) == sorted(page.resolve() for page in LESSONS + TOOLBOX)


def test_the_course_has_fourteen_whole_weeks():
    weeks = re.findall(r"(?ms)^## Week (\d+)\.(.+?)(?=^## )", read_page("course"))
    assert [int(number) for number, _ in weeks] == list(range(1, 15))
    for _, week in weeks:
        assert all(f"**{part}:**" in week for part in ("Needs", "Core", "Homework"))


def test_the_timeline_reaches_every_lesson():
    assert {page.resolve() for page in LESSONS} - set(find_links(read_page("timeline"))) == set()


def test_the_timeline_is_in_order_and_agrees_with_the_bibliography():
    works = parse_file(APPENDIX / "references.bib").entries
    events = parse_definitions(read_page("timeline"))
    years = [year for year, _ in events]
    assert years == sorted(set(years))
    for year, event in events:
        (keys,) = re.findall(r"\{cite\}`(.+?)`", event)
        for key in set(keys.split(",")) - HISTORIES:
            assert works[key].fields["year"] == year, key


def test_the_glossary_is_in_alphabetical_order():
    terms = [
        re.sub("[^a-z]", "", term.lower()) for term, _ in parse_definitions(read_page("glossary"))
    ]
    assert terms == sorted(set(terms))


def test_the_glossary_draws_on_every_chapter():
    chapters = {page.parent for page in find_links(read_page("glossary"))}
    assert {page.resolve().parent for page in LESSONS} - chapters == set()


@pytest.mark.parametrize("name", ["timeline", "glossary", "scoreboard"])
def test_every_entry_links_to_a_page(name):
    entries = parse_definitions(read_page(name).split("## Every claim and wall")[0])
    assert entries
    assert [term for term, text in entries if not find_links(text)] == []
