import json
import sys

import pytest
from PIL import Image

from hedgerow.cli import main
from hedgerow.reproduction import EXPERIMENTS
from hedgerow.reproduction.findings import Check, Evidence


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reproduce(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["reproduce", *arguments])
    return stop.value.code, *capsys.readouterr()


def test_an_erratum_is_shown_as_failing_and_gets_its_figure(capsys):
    status, out, _ = reproduce(capsys, "slide-bound")
    assert status == 0
    assert "FAILS" in out
    assert "Holds: 1. Near: 0. Unclear: 0. Fails: 1 (known errata: 1)." in out
    with Image.open("hedgerow-figures/slide-bound.png") as image:
        assert image.width > 400


def test_json(capsys, tmp_path):
    _, out, _ = reproduce(capsys, "slide-bound", "--json", "--no-figures")
    (finding,) = json.loads(out)
    assert [check["verdict"] for check in finding["checks"]] == ["fails", "holds"]
    assert min(finding["curves"][0]["mean"]) > 100
    assert not list(tmp_path.iterdir())


def test_a_failing_claim_sets_the_exit_status(capsys, monkeypatch):
    monkeypatch.setitem(EXPERIMENTS, "theorem-1", lambda _: Evidence([Check("", "<=", 0.5, 1)]))
    status, _, err = reproduce(capsys, "theorem-1", "--no-figures")
    assert (status, err) == (1, "hedgerow: a claim fails in theorem-1\n")


def test_a_near_miss_is_explained_under_its_table(capsys, monkeypatch):
    near = Check("", "<=", 0.5, 0.54, error=0.01, tolerance=0.1)
    monkeypatch.setitem(EXPERIMENTS, "theorem-1", lambda _: Evidence([near]))
    status, out, _ = reproduce(capsys, "theorem-1", "--no-figures")
    assert (status, "Holds: 0. Near: 1." in out, "misses by at most 0.1" in out) == (0, True, True)


def test_names_are_listed_and_checked_before_any_work(capsys):
    assert list(json.loads(reproduce(capsys, "--list", "--json")[1])) == list(EXPERIMENTS)
    status, out, err = reproduce(capsys, "slide-bound", "theorem-7")
    assert (status, out) == (1, "")
    assert "corollary-7" in err


def test_without_matplotlib_the_tables_still_come(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, err = reproduce(capsys, "slide-bound")
    assert (status, "Holds: 1" in out, "no figures" in err) == (0, True, True)
    assert reproduce(capsys, "slide-bound", "--figures", "out")[:2] == (1, "")
