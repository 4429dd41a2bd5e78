import csv
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow.cli import main
from tests.forecasting.support import frame


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forecasts, y = frame(rounds=40, gaps=0.1)
    data = forecasts.assign(y=y)
    data.to_csv("in.csv")
    return data


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(["aggregate", *line.split()])
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def test_summary_predictions_weights_and_figure(data, run, tmp_path):
    printed = run("in.csv --predictions p.csv --weights w.csv --plot f.png")
    result = hr.aggregate(data, "y")
    assert f"{result.rmse:.6g}" in printed
    assert "Not forecasts: 'date'" in printed
    written = pd.read_csv("p.csv", index_col="date", parse_dates=True)
    assert written.index.tolist() == data.index.tolist()
    assert_allclose(written, np.c_[data.y, result.predictions, result.offsets])
    assert_allclose(pd.read_csv("w.csv", index_col="date"), result.weights)
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")


def test_options_reach_the_rule(data, run):
    data.assign(shop=[1, 2] * 20, year=2024).to_csv("in.csv", sep=";", decimal=",")
    options = "--rule boa --loss pinball --quantile 0.8 --forgetting 0.1 --delay 2 --no-gradient"
    report = json.loads(run(f"in.csv --by shop --ignore m1,m2 {options} --json"))
    expected = hr.aggregate(
        data, "y", "boa", "pinball", False,
        experts=["m0", "m3"], by=[1, 2] * 20, quantile=0.8, forgetting=0.1, delay=2,
    )  # fmt: skip
    assert report["experts"] == ["m0", "m3"]
    assert report["summary"]["scores"]["aggregate"]["mean_loss"] == pytest.approx(
        expected.mean_loss
    )


def test_resuming_equals_one_run(data, run):
    data[:25].to_csv("first.csv")
    data[25:].iloc[:, ::-1].to_csv("rest.csv")
    run("first.csv --save state")
    run("rest.csv --resume state --save state --predictions p.csv")
    assert_allclose(pd.read_csv("p.csv").prediction, hr.aggregate(data, "y").predictions[25:])

    assert "only the new rows" in run("rest.csv --resume state", status=1)

    data[:2].shift(40, freq="D").assign(y=np.nan, new=100.0).to_csv("future.csv")
    assert "no expert 'new'" in run("future.csv --resume state", status=1)
    report = json.loads(run("future.csv --resume state --add new=m1 --retire m0 --json"))
    assert report["summary"] is None
    assert report["experts"] == ["m1", "m2", "m3", "new"]
    assert report["next_weights"]["new"] == pytest.approx(report["next_weights"]["m1"])


def test_rows_forecast_one_day_are_learned_the_next_as_if_new(data, run):
    data[:30].assign(y=data.y[:25]).to_csv("first.csv")
    data[25:].to_csv("rest.csv")
    run("first.csv --save state")
    run("rest.csv --resume state --predictions p.csv")
    assert_allclose(pd.read_csv("p.csv").prediction, hr.aggregate(data, "y").predictions[25:])


def test_sharing_without_dates_must_be_told_the_order(data, run):
    data.assign(shop=np.arange(40) // 10).to_csv("in.csv", index=False)
    assert "--oldest-first" in run("in.csv --by shop --share", status=1)
    assert "in 4 series" in run("in.csv --by shop --share --oldest-first")


def test_a_name_alone_does_not_make_a_label(data, run):
    data.rename(columns={"m0": "week", "m1": "h"}).assign(month=1, task=5).to_csv("in.csv")
    report = json.loads(run("in.csv --json"))
    assert report["experts"] == ["week", "h", "m2", "m3"]
    assert report["labels"] == ["date", "month", "task"]


def test_series_share_by_date_and_keys_that_look_alike_are_one(data, run):
    shops = pd.concat([data.assign(shop="Caf\u00e9 Nord"), (data + 1).assign(shop="South")])
    expected = hr.aggregate(shops, "y", by="shop", share=True).predictions
    shops.iloc[:2, -1] = ["Cafe\u0301 Nord", "Caf\u00e9\u00a0Nord"]
    shops.to_csv("in.csv", date_format="%d.%m.%Y")
    assert "in 2 series" in run("in.csv --by shop --share --predictions p.csv")
    assert_allclose(pd.read_csv("p.csv").prediction, expected)


def test_rows_that_run_backwards(data, run):
    data[::-1].to_csv("back.csv")
    assert "--newest-first" in run("back.csv", status=1)
    run("back.csv --newest-first --predictions p.csv")
    assert_allclose(pd.read_csv("p.csv").prediction, hr.aggregate(data, "y").predictions[::-1])


def test_text_is_never_written_as_a_formula(data, run, tmp_path):
    (tmp_path / "in.csv").write_text("name,id,y,=A1,b\n@SUM(1),-3,1,2,3\nok,4,1,2,3\n")
    run("in.csv --weights w.csv")
    header, first, _ = csv.reader((tmp_path / "w.csv").read_text().splitlines())
    assert (header, first[:2]) == (["name", "id", "'=A1", "b"], ["'@SUM(1)", "-3"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("y,a,b\n1,2,3\n1,oops,3\n", "", "line 3, column 'a': 'oops' is not a number"),
        ("y,a,b\n1,2,3\n1,2,inf\n", "--rule mlpoly", "line 3, column 'b': the value is inf"),
        ("y,a\n1,2\n0,2\n", "--loss percentage", "line 3, column 'y': the value is 0"),
        ('y,a,b\n1,2,"1,234"\n', "", "column 'b': '1,234' is not a number"),
        ("load,a\n1,2\n", "", "no column 'y'"),
        ("y,a,a\n1,2,3\n", "", "2 columns called 'a'"),
        ("y,date\n1,2\n", "", "no column of forecasts"),
        ("y,a,k\n1,2,x\n1,2,\n", "--by k", "line 3, column 'k': the cell is empty"),
        ("y,a\n1,2\n", "--experts y", "cannot also be an expert"),
        ("y,a\n1,2\n", "--predictions in.csv", "would replace an input"),
        ("y,a\n1,2\n", "--predictions o.csv --save o.csv", "written twice"),
        ("y,a\n1,2\n", "--predictions o.csv --weights .", "must be a file"),
        ("y,a\n1,2\n", "--add b", "need --resume"),
        (
            "date,y,a\n13/1/2024,1,2\n15/1/2024,1,2\n14/1/2024,1,2\n",
            "",
            "line 4: the dates are out",
        ),
        ("date,y,a\n45293,1,2\n45292,1,2\n", "", "line 3: the dates are out"),
        ("date,store,y,a\n2024-01-01,1,1,2\n2024-01-01,2,1,2\n", "", "--by with what tells them"),
        ("y,a\n1,2\n", "--plot f.doc", "must end in"),
        ("y,a\n1,2\n", "--weights nowhere/w.csv", "in a folder that"),
        ("y,a\n1,2\n", "--resume state --rule boa", "--rule cannot go with --resume"),
    ],
)
def test_errors_are_one_line_and_write_nothing(data, run, tmp_path, text, options, message):
    (tmp_path / "in.csv").write_text(text)
    error = run(f"in.csv {options}", status=1)
    assert message in error
    assert error.count("\n") == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
