"""The rules against their plain statements, and against what R's opera recorded."""

import json
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.forecasting.support import every_rule, real_file, real_table, rmse, table
from tests.reference import forecasting, mixtures
from tests.support import ROOT

OPERA_TABLES = ["fr_weekly_load", "fr_daily_load", "m3_first_step"]


@pytest.mark.parametrize("name", ["MLPoly", "MLProd", "BOA", "FixedShare"])
@pytest.mark.parametrize("loss", forecasting.LOSSES)
@pytest.mark.parametrize("gradient", [True, False])
def test_rule_equals_its_statement(name, loss, gradient):
    forecasts, y = table(60, 11, gaps=0.2)
    awake = np.random.default_rng(1).uniform(0.1, 1, forecasts.shape)
    learner = getattr(mixtures, name)(11, forgetting=0.03)
    expected = forecasting.aggregate(learner, forecasts, y, loss, gradient, awake)
    quantile = 0.9 if loss == "pinball" else None
    result = hr.aggregate(
        forecasts, y, name, loss, gradient, quantile=quantile, awake=awake, forgetting=0.03
    )
    assert_allclose(result.predictions, expected, rtol=1e-10)
    assert_allclose(result.losses, forecasting.LOSSES[loss][0](expected - y, y), atol=1e-7)


@pytest.mark.parametrize("n_experts", [2, 5, 19, 130])
def test_auto_equals_its_statement(n_experts):
    forecasts, y = table(150, n_experts, seed=n_experts, gaps=0.1)
    forecasts[60:, 0] += 1.2 ** np.arange(90)
    forecasts[30, 1], y[100] = 1e7, 1e4
    forecasts, y = forecasts - 101, y - 101
    y[0] = -1
    expected = forecasting.auto(forecasts, y)
    assert_allclose(hr.aggregate(forecasts, y).predictions, expected, rtol=1e-9, atol=1e-8)


def opera_runs(name, models):
    recorded = json.loads(real_file("opera-1.2.0.json").read_text())[name]["runs"]
    forecasts, y = real_table(name)
    t, k = np.ogrid[: len(y), : forecasts.shape[1]]
    awake = {"none": None, "binary": (t + k) % 3 != 0, "fractional": ((t + 2 * k) % 4 + 1) / 4}
    runs = [r for key, r in recorded.items() if r["model"] in models and "calibrated" not in key]
    assert runs
    for run in runs:
        loss = {"loss": run["loss"]}
        if isinstance(run["loss"], dict):
            loss = {"loss": "pinball", "quantile": run["loss"]["tau"]}
        options = {"gradient": run["gradient"], "awake": awake[run["awake"]], **loss}
        yield run, hr.aggregate(forecasts, y, run["model"], **options, **dict(run["parameters"]))


@pytest.mark.parametrize("name", OPERA_TABLES)
def test_mlpoly_hedge_and_fixed_share_match_opera(name):
    for run, result in opera_runs(name, ["MLpol", "EWA", "FS"]):
        assert result.rmse == pytest.approx(run["rmse"], rel=1e-9)
        assert result.mean_loss == pytest.approx(run["mean_loss"], rel=1e-9)
        assert_allclose(list(result.aggregator.weights.values()), run["final_weights"], atol=1e-9)


@pytest.mark.parametrize("name", OPERA_TABLES)
def test_mlprod_and_boa_are_within_two_percent_of_opera(name):
    for run, result in opera_runs(name, ["MLprod", "BOA"]):
        assert result.mean_loss <= 1.02 * run["mean_loss"]
        assert result.rmse <= 1.02 * run["rmse"]


@pytest.mark.parametrize("name", OPERA_TABLES)
def test_auto_beats_operas_default_by_four_percent(name):
    opera = json.loads(real_file("opera-1.2.0.json").read_text())[name]["runs"]["MLpol_square_grad"]
    assert hr.aggregate(*real_table(name)).rmse <= 0.96 * opera["rmse"]


@pytest.mark.parametrize("gradient", [True, False])
def test_any_learner_can_be_the_rule(gradient):
    forecasts, y = table(gaps=0.2)
    learner = hr.Hedge(4, eta=0.05, loss_range=None)
    by_name = hr.aggregate(forecasts, y, "hedge", gradient=gradient, eta=0.05)
    assert_allclose(
        hr.aggregate(forecasts, y, learner, "square", gradient).weights, by_name.weights
    )
    assert learner.rounds == 0


def test_a_ranged_learner_sees_the_true_losses_and_its_range_is_enforced():
    forecasts, y = table()
    learner = hr.BranchingHedge(4, loss_range=(0, 500))
    result = hr.aggregate(forecasts, y, learner, gradient=False)
    learner.replay((forecasts - y[:, None])[:-1] ** 2)
    assert_allclose(result.weights[-1], learner.weights)
    with pytest.raises(ValueError, match=r"row 0: the loss of \d is .*wider loss_range"):
        hr.aggregate(forecasts, y, hr.BranchingHedge)


@every_rule
def test_prior_weights_start_the_mix(rule):
    result = hr.aggregate(*table(), rule, prior=[1, 2, 3, 4])
    assert_allclose(result.weights[0], [0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize("rule", ["mlpoly", "mlprod", "boa"])
def test_forgetting_follows_a_change_of_leader(rule):
    errors = np.r_[np.tile([0.0, 1], (300, 1)), np.tile([1.0, 0], (100, 1))]
    y = np.zeros(400)
    steady, forgetful = (
        hr.aggregate(errors, y, rule, "square", False, forgetting=f) for f in (0, 0.1)
    )
    assert forgetful.weights[-1, 1] > 0.9 > 0.1 > steady.weights[-1, 1]


@pytest.mark.parametrize("rule", ["auto", "mlpoly"])
@pytest.mark.parametrize(
    ("loss", "gradient"),
    [
        (lambda f, y: np.abs(f - y), True),
        (lambda f, y: max(f - y, y - f), True),  # Takes no arrays.
        (lambda f, y: abs(f - y), lambda f, y: np.sign(f - y)),
        (lambda f, y: abs(f - y), False),
    ],
)
def test_a_custom_loss_equals_the_built_in_one(rule, loss, gradient):
    forecasts, y = table(40, gaps=0.1)
    forecasts += [-7, 7, 0, 0]  # Room for the offset, which a custom loss keeps within these.
    forecasts[:, :2] = np.where(np.isnan(forecasts[:, :2]), y[:, None] + [-7, 7], forecasts[:, :2])
    built_in = hr.aggregate(forecasts, y, rule, "absolute", bool(gradient))
    assert_allclose(
        hr.aggregate(forecasts, y, rule, loss, gradient).losses, built_in.losses, atol=1e-6
    )


def test_probabilities_stay_probabilities():
    rng = np.random.default_rng(0)
    y = np.repeat(rng.integers(2, size=20), 20).astype(float)
    forecasts = np.clip(0.1 + 0.8 * y[:, None] + rng.normal(0, 0.1, (400, 3)), 0.01, 0.99)
    forecasts[::7, 0] = np.nan

    def log_loss(p, outcome):
        return -np.log(p if outcome else 1 - p)

    for loss in ("square", log_loss):
        predictions = hr.aggregate(forecasts, y, loss=loss).predictions
        assert 0 <= predictions.min() < predictions.max() <= 1


def test_pinball_finds_the_quantile():
    y = np.random.default_rng(0).normal(size=3000)
    forecasts = np.tile([-1.0, 0, 3], (3000, 1))
    predictions = hr.aggregate(forecasts, y, loss="pinball", quantile=0.9).predictions
    assert np.mean(y <= predictions) == pytest.approx(0.9, abs=0.02)


@every_rule
def test_every_prediction_is_its_weights_and_offset(rule):
    forecasts, y = table(gaps=0.2)
    result = hr.aggregate(forecasts, y, rule)
    assert result.weights.min() >= 0
    assert not result.weights[np.isnan(forecasts)].any()
    assert_allclose(result.weights.sum(axis=1), 1)
    explained = np.nansum(result.weights * forecasts, axis=1) + result.offsets
    assert_allclose(result.predictions, explained)
    assert result.offsets.any() == (rule == "auto")
    bare = hr.aggregate(forecasts, y, rule, keep_weights=False)
    assert_array_equal(bare.predictions, result.predictions)


@pytest.mark.parametrize("growth", [1.05, 2, 1e10])
@pytest.mark.parametrize("diverging", [1, 6])
def test_diverging_experts_do_not_wreck_auto(growth, diverging):
    forecasts, y = table(400, 3)
    with np.errstate(over="ignore"):
        wild = y[:, None] + (-float(growth)) ** np.arange(400)[:, None] * np.arange(
            1, diverging + 1
        )
    polluted = hr.aggregate(np.c_[forecasts, wild], y)
    clean = hr.aggregate(forecasts, y).rmse
    assert rmse(polluted.predictions[10:], y[10:]) < 1.15 * clean
    # Experts stay in play until they are far off, so the first rows may suffer, as MLPoly's do.
    plain = hr.aggregate(np.c_[forecasts, wild][:10], y[:10], "mlpoly")
    assert polluted.losses[2:10].sum() < min(1.04 * plain.losses[2:].sum(), (60 * clean) ** 2)
    assert not polluted.weights[-1, 3:].any()


def test_auto_on_unclipped_co2_forecasters():
    co2 = pytest.importorskip("statsmodels.datasets.co2").load_pandas().data["co2"]
    example = runpy.run_path(ROOT / "examples" / "co2_forecasters.py")
    warm_up, y = co2[:104].interpolate().to_numpy(), co2[104:].to_numpy()
    pool, forecasts = example["HoltWintersPool"](2000, warm_up, 52), np.empty((len(y), 2000))
    for t, outcome in enumerate(y):
        forecasts[t] = pool.forecasts
        pool.observe(outcome)
    assert hr.aggregate(forecasts, y).rmse <= 0.42 < 100 < hr.aggregate(forecasts, y, "mlpoly").rmse


def test_auto_stays_near_mlpoly_on_short_tables():
    tables = [table(20, 6, seed) for seed in range(300)]
    ratios = [hr.aggregate(*t).rmse / hr.aggregate(*t, "mlpoly").rmse for t in tables]
    assert max(ratios) < 1.02
    assert np.mean(ratios) < 1


@pytest.mark.parametrize(
    "options",
    [{"delay": 3}, {"block": 7}, {"loss": "absolute"}, {"loss": "pinball", "quantile": 0.9}],
    ids=str,
)
def test_auto_stays_near_mlpoly_with_late_outcomes_and_other_losses(options):
    def ratio(seed):
        ours, plain = (hr.aggregate(*table(30, 6, seed), r, **options) for r in ("auto", "mlpoly"))
        return ours.mean_loss / plain.mean_loss if "loss" in options else ours.rmse / plain.rmse

    assert max(map(ratio, range(200))) < 1.02


def test_auto_trusts_the_one_expert_that_knows_the_holidays():
    forecasts, y = table(400, 5)
    holidays = np.arange(20, 400, 25)
    y[holidays] -= 100
    forecasts[holidays, 0] -= 100
    assert hr.aggregate(forecasts, y).weights[holidays[3:], 0].min() > 0.8


def test_auto_learns_the_offset_for_the_delay_that_it_meets():
    # Errors flip sign every 4 rows: echoing the last one helps at once, and harms 4 rows later.
    forecasts, y = table(800)
    y += 5 * np.sin(np.arange(800) * np.pi / 4)
    plain = hr.aggregate(forecasts, y, "mlpoly", delay=3).rmse
    assert hr.aggregate(forecasts, y, delay=3).rmse < 0.9 * plain


def test_the_offset_fades_when_outcomes_stop():
    forecasts, y = table(300)
    y[200:] = np.nan
    y[195:200] += 3
    offsets = np.abs(hr.aggregate(forecasts, y).offsets)
    assert offsets[230:].mean() < 0.2 * offsets[200]
