import json
import signal

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.cli import COMMANDS, main


@pytest.fixture
def hedgerow(capsys, tmp_path, monkeypatch):
    """Runs a command line in a scratch folder: its JSON or text, or on failure its message."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        out, error = capsys.readouterr()
        assert ended.value.code == status, error
        if status:
            assert error.count("\n") == 1
            return error
        return json.loads(out) if "--json" in line else out

    return run


@pytest.fixture
def losses(rng, tmp_path):
    matrix = rng.random((40, 3))
    np.save(tmp_path / "all.npy", matrix)
    np.save(tmp_path / "head.npy", matrix[:25])
    np.save(tmp_path / "tail.npy", matrix[25:])
    np.savetxt(tmp_path / "head.csv", matrix[:25], delimiter=",", header="a,b,c", comments="")
    np.savetxt(tmp_path / "tail.csv", matrix[25:, ::-1], delimiter=";", header="c;b;a", comments="")
    return matrix


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(hedgerow, command):
    assert f"hedgerow {command}" in hedgerow(f"{command} --help").split("Example", 1)[1]


def test_demo_is_seeded_and_within_its_bound(hedgerow):
    first, second = (hedgerow("demo --experts 5000 --rounds 200 --json") for _ in range(2))
    assert (first["history"], first["leaders"]) == (second["history"], second["leaders"])
    assert first["history"][-1]["experts"] == 5000
    assert all(0 < row["regret"] <= row["bound"] for row in first["history"][1:])
    assert "Leaders" in hedgerow("demo --experts 1 --rounds 10")
    assert "--experts needs" in hedgerow("demo --experts 99999999999", status=1)


@pytest.mark.parametrize(
    ("options", "make"),
    [
        ("", lambda m: hr.BranchingHedge(3)),
        ("--learner ada-hedge", lambda m: hr.AdaHedge(3)),
        ("--learner hedge --eta 2 --loss-range -1 1", lambda m: hr.Hedge(3, 2, loss_range=(-1, 1))),
        ("--learner muscada", lambda m: hr.Muscada(m.max(axis=0))),
        ("--learner muscada --setting scales=[1,2,3]", lambda m: hr.Muscada([1, 2, 3])),
        ("--learner FixedShare --setting alpha=0.2", lambda m: hr.FixedShare(3, alpha=0.2)),
    ],
)
def test_gives_the_librarys_result(hedgerow, losses, options, make):
    learner = make(losses)
    learner.replay(losses)
    report = hedgerow(f"replay all.npy --json {options}")
    assert report["total_paid"] == learner.total_paid
    assert [row["expert"] for row in report["leaders"]] == learner.top()[0].tolist()


def test_scales_are_matched_by_name(hedgerow, losses, tmp_path):
    (tmp_path / "scales.csv").write_text("c,a,b\n3,1,2\n")
    report = hedgerow("replay head.csv --learner muscada --scales scales.csv --json")
    assert report["total_paid"] == pytest.approx(hr.Muscada([1, 2, 3]).replay(losses[:25]).sum())


@pytest.mark.parametrize(
    ("first", "second", "skipped"),
    [("head.npy", "tail.npy", 0), ("head.npy", "all.npy", 25), ("head.csv", "tail.csv", 0)],
)
def test_resuming_plays_each_round_once(hedgerow, losses, first, second, skipped):
    hedgerow(f"replay {first} --save run")
    report = hedgerow(f"replay {second} --resume run --save run --json")
    assert (report["rounds"], report["rows_skipped"]) == (40, skipped)
    assert report["total_paid"] == pytest.approx(hr.BranchingHedge(3).replay(losses).sum())
    assert "40 rounds" in hedgerow(f"replay {second} --resume run")


def test_resuming_asks_when_new_rounds_may_repeat_the_last(hedgerow):
    np.save("monday.npy", [[0, 1, 0]])
    np.save("tuesday.npy", [[0, 1, 0]])
    hedgerow("replay monday.npy --save run")
    assert hedgerow("replay monday.npy --resume run --json")["rounds"] == 1
    assert "could be chance" in hedgerow("replay tuesday.npy --resume run", status=1)
    assert hedgerow("replay tuesday.npy --resume run --start 0 --json")["rounds"] == 2


def test_resuming_asks_when_a_played_row_was_corrected(hedgerow, losses):
    np.save("first.npy", losses[:30])
    hedgerow("replay first.npy --save run")
    losses[20, 1] /= 2
    np.save("corrected.npy", losses)
    assert "--start 30" in hedgerow("replay corrected.npy --resume run", status=1)
    assert hedgerow("replay corrected.npy --resume run --start 30 --json")["rounds"] == 40


def test_ctrl_c_saves_the_rounds_done(hedgerow, losses, monkeypatch):
    def stop_early(self, matrix, progress):
        self._core.replay(matrix[:7], None, None)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(hr.Learner, "replay", stop_early)
        assert "before row 7" in hedgerow("replay all.npy --save run", status=130)
    assert hedgerow("replay all.npy --resume run --json")["rows_played"] == 33


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.npy", "absent.npy: No such file"),
        ("head.csv --loss-range 2 3", "line 2, column 'a': the loss is"),
        ("all.npy --loss-range 0 0.01 --start 5", "row 5, expert 0"),
        ("all.npy --learner oracle", "try AdaHedge"),
        ("all.npy --eta 1", "BranchingHedge takes no eta"),
        ("all.npy --learner SplitHedge", "needs --setting eta"),
        ("all.npy --save all.npy", "would replace an input"),
        ("all.npy --save absent/run", "cannot write"),
        ("all.npy --resume head.csv", "not a file saved by hedgerow"),
        ("all.npy --resume run --learner Hedge", "holds a BranchingHedge"),
        ("all.npy --resume run --loss-range 0 2", "keeps the saved learner's loss_range"),
        ("head.csv --resume run --ignore b", "different columns"),
    ],
)
def test_an_error_is_one_line(hedgerow, losses, line, message):
    hedgerow("replay head.csv --save run")
    assert message in hedgerow(f"replay {line}", status=1)
