"""The manual's examples. All Python is run. Commands are run in guides, and parsed elsewhere."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import agedepth as ad
from agedepth import cli
from agedepth.api.examples import copy_examples

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.stem: path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")}
GUIDES = ["start", "lake-core", "cretaceous", "moving"]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [
        shlex.split(line.removeprefix("$ "), comments=True)
        for line in lines
        if re.match(r"(\$ )?(agedepth|cd) ", line)
    ]


def write_stand_ins():
    """The files that examples take to be the reader's own."""
    sound = re.sub("SIM-09.*\n", "", Path("lake.csv").read_text())
    for name in ("core.csv", "Sluggan.csv", "beds.csv"):
        Path(name).write_text(sound)
    Path("varves.csv").write_text("depth (cm),age\n0,500\n60,1400\n150,2600\n")
    shutil.copy(ROOT / "src/agedepth/radiocarbon/data/postbomb_NH1.14C", ".")


def run_command(words):
    if words[0] == "cd":
        os.chdir(words[1])
        return
    with pytest.raises(SystemExit) as stop:
        cli.main(words[1:])
    assert stop.value.code == 0, shlex.join(words)


@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_works_from_an_empty_folder(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, before = {}, None
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for words in commands(code):
                run_command(words)
        elif language == "text":  # What the block before it prints.
            assert code in before
        before = capsys.readouterr().out


@pytest.mark.parametrize(
    "page", sorted(page for page in PAGES if "```python" in PAGES[page] and page not in GUIDES)
)
def test_the_python_of_a_page_runs(page, lake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_examples(tmp_path)
    write_stand_ins()
    names, count = {"ad": ad, "dates": lake}, 0
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            count += 1
        elif "P_Sequence(" in code:
            Path("lake.oxcal").write_text(code)
    assert count == PAGES[page].count("```python")


def test_every_command_shown_has_valid_options():
    group = typer.main.get_command(cli.app)
    shown = [words for page in PAGES for _, code in blocks(page) for words in commands(code)]
    shown = [words[1:] for words in shown if words[0] == "agedepth" and "--help" not in words]
    assert len(shown) > 30
    for name, *arguments in shown:
        group.commands[name].make_context(name, arguments)


def test_the_api_page_lists_every_public_name():
    assert set(re.findall(r"^::: agedepth\.(\w+)", PAGES["api"], re.MULTILINE)) == set(ad.__all__)


def test_the_citation_names_this_release():
    assert f"\nversion: {ad.__version__}\n" in (ROOT / "CITATION.cff").read_text()
