"""Life in production: streams, late outcomes, changing experts, saving."""

import copy
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.forecasting.support import every_rule, frame, stream, table
from tests.support import snapshot


def trained(rule="auto", **options):
    return hr.aggregate(*frame(), rule, **options).aggregator


def state_size(live):
    return sum(map(len, snapshot(live)[1].values()))


@every_rule
def test_streaming_equals_batch(rule):
    forecasts, y = table(gaps=0.2)
    y[[7, 30, 31]], forecasts[50] = np.nan, np.nan
    batch = hr.aggregate(forecasts, y, rule)
    live = hr.Aggregator(4, rule)
    assert_array_equal(stream(live, forecasts, y), batch.predictions)
    assert live.weights == batch.aggregator.weights


@every_rule
def test_late_outcomes_equal_a_delay(rule):
    forecasts, y = table()
    live, predictions, losses = hr.Aggregator(4, rule), [], []
    for t, row in enumerate(forecasts):
        predictions.append(live.predict(row))
        if t >= 3:
            losses.append(live.update(forecasts[t - 3], y[t - 3]))
    batch = hr.aggregate(forecasts, y, rule, delay=3)
    assert_array_equal(predictions, batch.predictions)
    assert_array_equal(losses, batch.losses[:-3])


@every_rule
def test_tables_of_rows_equal_blocks(rule):
    forecasts, y = frame()
    live, batch = hr.Aggregator(forecasts.columns, rule), hr.aggregate(forecasts, y, rule, block=24)
    for start in range(0, 120, 24):
        day = slice(start, start + 24)
        assert live.predict(forecasts[day]).equals(batch.predictions[day])
        assert live.update(forecasts[day], y[day]).equals(batch.losses[day])


@every_rule
def test_outcomes_out_of_order(rule):
    forecasts, y = table()
    delay = np.tile([3, 1, 0, 0, 1, 0], 20)
    live, predictions = hr.Aggregator(4, rule), []
    for t, row in enumerate(forecasts):
        predictions.append(live.predict(row))
        for due in np.flatnonzero(np.arange(120) + delay == t):
            assert live.update(forecasts[due], y[due]) == (predictions[due] - y[due]) ** 2
    assert_array_equal(predictions, hr.aggregate(forecasts, y, rule, delay=delay).predictions)


@every_rule
def test_a_child_inherits_its_parents_weight(rule):
    live = trained(rule)
    parent = max(live.weights, key=live.weights.get)
    live.add("v2", parent=parent)
    assert live.weights["v2"] == pytest.approx(live.weights[parent])
    assert live.weights["v2"] > 0.2


@pytest.mark.parametrize("rule", ["mlpoly", "hedge"])
def test_a_newcomer_is_like_an_expert_that_slept_from_the_start(rule):
    forecasts, y = table(n_experts=9)
    forecasts[:60, 8] = np.nan
    options = {"eta": 0.02} if rule == "hedge" else {}
    live = hr.aggregate(forecasts[:60, :8], y[:60], rule, **options).aggregator
    live.add(8)
    expected = hr.aggregate(forecasts, y, rule, **options).predictions[60:]
    assert_allclose(stream(live, forecasts[60:], y[60:]), expected, rtol=1e-12)


@every_rule
def test_a_good_newcomer_takes_over(rule):
    forecasts, y = frame(rounds=400)
    live = hr.aggregate(forecasts[:50], y[:50], rule).aggregator
    live.add("oracle")
    live.replay(forecasts.assign(oracle=y)[50:], y[50:])
    assert live.weights["oracle"] > 0.6


@every_rule
def test_a_retired_expert_is_ignored(rule):
    forecasts, y = frame()
    live = trained(rule)
    twin = copy.deepcopy(live)
    live.retire("m1")
    assert live.names == list(live.weights) == ["m0", "m2", "m3"]
    row = forecasts.iloc[0]
    expected = twin.predict(row.drop("m1"))
    assert live.predict({**row, "m1": 1e200}) == live.predict(row.drop("m1").tolist()) == expected
    assert live.replay(forecasts, y).weights.columns.tolist() == live.names


def test_memory_is_steady_over_rounds_and_replaced_models():
    forecasts, y = table(6000, 2)
    live = hr.Aggregator(["base", 0])
    sizes = []
    for version in range(60):
        live.add(version + 1, parent=version)
        live.retire(version)
        rows = slice(100 * version, 100 * version + 100)
        live.predict(forecasts[rows] + 1)  # Their outcomes never come.
        live.replay(forecasts[rows], y[rows])
        sizes.append(state_size(live))
    assert sizes[45] == sizes[-1] < 700_000


def test_growing_past_the_limit_of_the_quadratic_members():
    forecasts, y = table(60, 130)
    live = hr.aggregate(forecasts[:30, :127], y[:30]).aggregator
    for name in (127, 128, 129):
        live.add(name, parent=0)
    resumed = copy.deepcopy(live)
    predictions = stream(live, forecasts[30:], y[30:])
    assert_array_equal(stream(resumed, forecasts[30:], y[30:]), predictions)
    assert np.abs(predictions - y[30:]).max() < 6


@every_rule
def test_saving_changes_nothing(rule, tmp_path):
    forecasts, y = table(seed=1)
    live = trained(rule, loss="pinball", quantile=0.7, prior=[1, 2, 3, 4])
    live.retire("m0")
    live.add(("new", 2), parent="m2")
    live.predict(forecasts[5])  # Its outcome comes after the save.
    live.save(tmp_path / "state")
    copies = [hr.load(tmp_path / "state"), pickle.loads(pickle.dumps(live)), copy.deepcopy(live)]
    results = [
        (each.names, each.update(forecasts[5], y[5]), stream(each, forecasts, y).tolist())
        for each in (live, *copies)
    ]
    assert all(result == results[0] for result in results)


def test_names_that_no_file_holds_can_still_be_copied(tmp_path):
    vintages = pd.date_range("2024-01-01", periods=3)
    live = hr.Aggregator(vintages)
    live.update([1, 2, 4], 2)
    live.retire(vintages[0])
    row = dict(zip(vintages, [1, 3, 5], strict=True))
    for twin in (copy.deepcopy(live), pickle.loads(pickle.dumps(live))):
        assert (twin.names, twin.predict(row)) == (live.names, live.predict(row))
    with pytest.raises(ValueError, match=r"Timestamp.*use pickle"):
        live.save(tmp_path / "state")


def test_saving_with_a_custom_loss(tmp_path):
    forecasts, y = table(20)
    live = trained(loss=lambda f, outcome: np.abs(f - outcome) ** 1.5)
    live.save(tmp_path / "state")
    loaded, twin = hr.load(tmp_path / "state"), copy.deepcopy(live)
    assert loaded.predict(forecasts[0]) == live.predict(forecasts[0])
    with pytest.raises(ValueError, match="use_loss"):
        loaded.update(forecasts[0], y[0])
    loaded.use_loss(lambda f, outcome: np.abs(f - outcome) ** 1.5)
    expected = stream(live, forecasts, y)
    assert_array_equal(stream(loaded, forecasts, y), expected)
    assert_array_equal(stream(twin, forecasts, y), expected)


@pytest.mark.parametrize("rule", ["auto", "boa"])
def test_a_state_with_a_part_cut_short_is_refused(rule):
    live = trained(rule)
    live.predict([1, 2, 3, 4])
    settings, arrays = live._export()
    for name in [name for name, values in arrays.items() if np.size(values) > 1]:
        with pytest.raises(ValueError, match=r"length|wrong|match"):
            hr.Aggregator.__new__(hr.Aggregator)._import(
                settings, {**arrays, name: arrays[name][1:]}
            )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.update({"m0": 1, "typo": 2}, 1), "no expert called 'typo'"),
        (lambda a: a.update([1, 2, 3], 1), "one value for each"),
        (lambda a: a.update([1, 2, 3, "x"], 1), "must be numbers"),
        (lambda a: a.update([1, 2, np.inf, 4], 1), "forecast of 'm2' is inf"),
        (lambda a: a.update([1, 2, 3, 4], np.inf), "outcome is inf"),
        (lambda a: a.update([1, 2, 3, 4], [1, 2]), "one outcome"),
        (lambda a: a.update([1, 2, 3, 4], 1, awake={"m3": 2}), "activity of 'm3' is 2"),
        (
            lambda a: a.update([[1, 2, 3, 4], [1, 2, 3, 1e200]], [1, 2]),
            "row 1: the forecast of 'm3'",
        ),
        (
            lambda a: a.replay([[1, 2, 3, 4], [1, 2, 3, 1e200]], [1, 2]),
            "row 1: the forecast of 'm3'",
        ),
        (lambda a: a.predict([[1, 2, 3, 4], [1, 2, 3, 1e200]]), "row 1: the forecast of 'm3'"),
        (lambda a: a.update([[1, 2, 3, 4]], None), "y needs"),
        (lambda a: a.update(pd.Series([1, 2], ["m0", "m0"]), 1), "repeated: 'm0'"),
        (lambda a: a.predict([[1, 2, 3, 4]], key=1), "one row"),
        (lambda a: a.add("m0"), "already"),
        (lambda a: a.add("new", parent="nobody"), "no expert called 'nobody'"),
        (lambda a: a.retire("nobody"), "no expert called 'nobody'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    live = trained("mlpoly")
    before = snapshot(live)
    with pytest.raises(ValueError, match=message):
        call(live)
    assert snapshot(live) == before


@pytest.mark.parametrize("gradient", [True, False])
def test_a_loss_that_fails_at_any_call_changes_nothing(gradient):
    allowed = [np.inf]

    def loss(forecast, outcome):
        allowed[0] -= 1
        return (forecast - outcome) ** 2 if allowed[0] >= 0 else forecast * np.nan

    live = trained(loss=loss, gradient=gradient)
    before = snapshot(live)
    for calls in range(8):
        allowed[0] = calls
        with pytest.raises(ValueError, match=r"the loss of forecast .* is nan"):
            live.update([99, 100, 101, 102], 100)
        assert snapshot(live) == before


def test_explain_gives_the_parts_of_a_prediction():
    live, row = trained(), {"m0": 105, "m1": 107, "m3": 104}
    weights, offset = live.explain(row)
    assert offset
    assert live.predict(row) == pytest.approx(sum(weights[n] * row[n] for n in row) + offset)


def test_an_interrupted_replay_keeps_its_whole_rounds():
    def slow_loss(forecast, outcome):
        time.sleep(1e-4)
        return (forecast - outcome) ** 2

    def interrupt(rows_done):
        raise KeyboardInterrupt

    forecasts, y = table(5000)
    live = hr.Aggregator(4, "mlpoly", slow_loss, gradient=False)
    with pytest.raises(KeyboardInterrupt):
        live._core.replay(forecasts, None, y, None, True, False, None, 1, False, False, interrupt)
    done = live.rounds
    assert 0 < done < 5000
    expected = hr.aggregate(forecasts[:done], y[:done], "mlpoly", gradient=False).aggregator
    assert live.weights == pytest.approx(expected.weights)


def test_threads_lose_no_round():
    forecasts, y = table(2000)
    live = hr.Aggregator(4)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: live.replay(forecasts, y), range(8)))
    assert live.rounds == 16_000


@every_rule
def test_keys_tell_equal_rows_apart_across_a_save(rule):
    y, row = table()[1], [90, 100, 110]
    live, losses = hr.Aggregator(3, rule), []
    for t in range(120):
        live.predict(row, key=t)
        if t == 60:
            live = pickle.loads(pickle.dumps(live))
        if t >= 3:
            losses.append(live.update(row, y[t - 3], key=t - 3))
    assert_array_equal(losses, hr.aggregate([row] * 120, y, rule, delay=3).losses[:-3])


def test_equal_rows_of_a_table_are_each_scored_as_issued():
    rows, y = np.tile([90.0, 100, 110], (10, 1)), table()[1]
    live = hr.Aggregator(3)
    for block in y.reshape(-1, 10):
        live.predict(rows)
        issued = live.predict(rows)
        assert_array_equal(live.update(rows, block), (issued - block) ** 2)


def test_explaining_a_row_does_not_issue_it_again():
    live, row = trained(), [105, 107, 103, 104]
    issued = live.predict(row)
    live.update([100, 101, 102, 103], 99)
    live.explain(row)
    assert live.update(row, 100) == (issued - 100) ** 2
