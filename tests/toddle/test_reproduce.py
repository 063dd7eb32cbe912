import re

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from protocols.errors import ToddleError
from toddle.commands.reproduce import reproduce


@pytest.fixture
def rows_of(tmp_path):
    """Runs an experiment as the command does, checks its plot, and gives the cells of its table."""

    def run(name, *arguments):
        app = typer.Typer()
        app.command()(reproduce)
        words = [name, "--runs", "1", "--out", str(tmp_path / "plots"), *map(str, arguments)]
        output = CliRunner().invoke(app, words, catch_exceptions=False, env={"COLUMNS": "250"}).output
        with Image.open(tmp_path / "plots" / f"{name}.png") as plot:
            assert plot.convert("L").getextrema()[0] < 50
        cells = [re.split(r"\s*│\s*", line)[1:-1] for line in output.splitlines() if line.startswith("│")]
        return {row[0]: row[1:] for row in cells}

    return run


def number(cell):
    return float(cell.replace(",", ""))


def test_convergence(rows_of):
    rows = rows_of("convergence")
    assert number(rows["Toddle's default"][1]) < number(rows["RMLE, step 0.1/√n"][1]) < 80_000


def test_unknown_order(rows_of):
    rows = rows_of("unknown-order")
    assert rows["Automatic"][2] == "4 of 4"
    assert number(rows["Grid, RMLE"][3]) < 0.8


def test_tracking(rows_of):
    rows = rows_of("tracking")
    assert number(rows["RMLE, constant step 0.003"][1]) < number(rows["RMLE, step 0.1/√n"][1]) / 3


def test_the_robot_learns_all_but_the_voices_own_transitions(rows_of):
    rows = rows_of("teacher")
    for method in (1, 2):
        assert number(rows["Sound means"][method]) < 0.15 < 0.4 < number(rows["Sound transitions"][method])
        assert number(rows["Share of things named rightly"][method]) > 0.8


def test_the_second_robot_is_like_the_first(rows_of):
    rows = rows_of("second-robot")
    assert all(number(cells[-1]) < 0.06 for cells in rows.values())
    assert number(rows["Sound transitions"][-2]) > 0.4


def test_letters_of_a_named_text(rows_of, data, tmp_path):
    text = tmp_path / "[bold]alice[red].txt"
    text.symlink_to(data / "text" / "alice.txt")
    found = set(rows_of("letters", "--data", text, "--runs", 9)["Default, one pass"][0].split())
    assert set("aeiou") <= found
    assert len(found) <= 9


def test_letters_of_pythons_help(rows_of):
    assert (
        set("aeiou")
        <= set(rows_of("letters", "--runs", 3)["Default, one pass"][0].split())
        <= set("aeiouy_hgpt")
    )


def test_mistakes_are_explained(rows_of, tmp_path):
    with pytest.raises(ToddleError, match="Choose from: convergence"):
        rows_of("figure-11")
    with pytest.raises(ToddleError, match="cannot read"):
        rows_of("letters", "--data", tmp_path)
    (tmp_path / "short.txt").write_text("Too short.")
    with pytest.raises(ToddleError, match="holds 10 letters"):
        rows_of("letters", "--data", tmp_path / "short.txt")
