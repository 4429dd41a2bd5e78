import json

import numpy as np
import pytest
import scipy.sparse as sp

from hedgerow.cli import main

PENALTIES = "kick,dive left,dive right\nleft,0.58,0.95\nright,0.93,0.70\n"


@pytest.fixture
def game(tmp_path, capsys):
    def run(content, *options, name="game.csv"):
        if content is not None:
            (tmp_path / name).write_text(content)
        with pytest.raises(SystemExit) as stop:
            main(["game", str(tmp_path / name), *options])
        return stop.value.code, *capsys.readouterr()

    return run


def test_it_prints_supports_value_and_gap(game):
    status, out, _ = game(PENALTIES, "--maximize")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert lines[:4] == [
        "The row player maximises, and plays 2 of 2:",
        "row probability",
        "right 0.616667",
        "left 0.383333",
    ]
    assert "dive right 0.583333" in lines
    assert lines[-2].startswith("value 0.7958333")
    assert lines[-1].startswith("gap")


@pytest.mark.parametrize(
    ("content", "options", "rows", "columns"),
    [
        ("3,-1\n-2,1\n", [], None, None),
        ("a b\n3 -1\n-2 1\n", [], None, ["a", "b"]),
        ("x,3,-1\ny,-2,1\n", [], ["x", "y"], None),
        (";a;b\nx;3,0;-1\ny;-2;1,0\n", [], ["x", "y"], ["a", "b"]),
        (",0,1\n0,3,-1\n1,-2,1\n", [], ["0", "1"], ["0", "1"]),
        (",10,20\n5,3,-1\n6,-2,1\n", ["--header"], ["5", "6"], ["10", "20"]),
        (",10,20\nx,3,-1\ny,-2,1\n", [], ["x", "y"], ["10", "20"]),
        ("bid,10,20\n5,3,-1\n6,-2,1\n", ["--header", "--row-labels"], ["5", "6"], ["10", "20"]),
    ],
)
def test_layouts(game, content, options, rows, columns):
    result = json.loads(game(content, "--json", *options)[1])
    assert result["row"] == pytest.approx([3 / 7, 4 / 7])
    assert result["value"] == pytest.approx(1 / 7)
    assert (result["row_labels"], result["column_labels"]) == (rows, columns)


def test_a_strategy_may_be_named_like_a_counter(game):
    result = json.loads(game("T,H\n-1,1\n1,-1\n", "--json")[1])
    assert (result["column_labels"], result["value"]) == (["T", "H"], 0)


@pytest.mark.parametrize(
    "content", ["plan,a,b\n1,3,-1\n2,-2,1\n", "bid,a,b\n5,3,-1\n10,-2,1\n15,4,4\n"]
)
def test_numbered_rows_are_not_taken_for_payoffs(game, content):
    status, _, err = game(content)
    assert status == 1
    assert "--row-labels or --no-row-labels" in err
    assert json.loads(game(content, "--json", "--row-labels")[1])["value"] == pytest.approx(1 / 7)
    assert len(json.loads(game(content, "--json", "--no-row-labels")[1])["column"]) == 3


def test_rounding_moves_the_printed_value_by_less_than_the_gap(game):
    for rounds in "1", "10", "100", "1000":
        options = "--method", "muscada", "--max-iterations", rounds
        exact = json.loads(game(PENALTIES, *options, "--json")[1])
        printed = float(game(PENALTIES, *options)[1].splitlines()[-2].split()[1])
        assert abs(printed - exact["value"]) <= exact["gap"] / 2


def test_arrays(game, tmp_path):
    np.save(tmp_path / "dense.npy", np.eye(30, dtype=np.float32))
    sp.save_npz(tmp_path / "sparse.npz", sp.eye_array(100, format="csr"))
    out = game(None, "--top", "4", name="dense.npy")[1]
    assert "and 26 more" in out
    assert json.loads(game(None, "--json", name="sparse.npz")[1])["value"] == pytest.approx(0.01)


def test_an_unfinished_solve_says_so(game):
    status, out, err = game(PENALTIES, "--method", "muscada", "--max-iterations", "5", "--json")
    assert status == 3
    assert json.loads(out)["converged"] is False
    assert "not converged (max_iterations)" in err


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("1,2\n3,4\n5\n", "game.csv", "line 3"),
        ("a,b\n1,2\n3,oops\n", "game.csv", "line 3, column 'b'"),
        ("1,2\n3,inf\n", "game.csv", "line 2, column 2"),
        ("1,2\nnan,4\n", "game.csv", "line 2, column 1"),
        (",2\n3,4\n", "game.csv", "line 1, column 1"),
        ("", "game.csv", "no data"),
        ("text", "game.npy", "not a whole .npy"),
        ("text", "game.npz", "save_npz"),
        (None, "absent.csv", "No such file"),
    ],
)
def test_bad_files(game, content, name, message):
    status, out, err = game(content, name=name)
    assert (status, out) == (1, "")
    assert message in err
    assert err.count("\n") == 1
