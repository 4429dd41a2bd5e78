"""Every learner forecasts and learns in one call each, from any array library."""

import importlib.util
import pickle

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.contract.test_inputs import assert_refused, takes
from tests.reference.forecasting import LOSSES
from tests.support import run_python, snapshot


def trained(case, rng, n_experts):
    learner = case.make(n_experts)
    learner.replay(rng.random((3, n_experts)))
    return learner


@pytest.mark.parametrize("n_experts", [5, 9001])
@pytest.mark.parametrize("loss", [*LOSSES, "custom"])
def test_learn_equals_update_on_the_losses(case, rng, n_experts, loss):
    learning, updating = case.make(n_experts), case.make(n_experts)
    value = LOSSES.get(loss, [lambda error, y: np.log(np.cosh(error))])[0]
    given = {"loss": (lambda f, y: value(f - y, y)) if loss == "custom" else loss}
    given |= {"quantile": 0.9} if loss == "pinball" else {}
    for dtype, parents in [(np.float64, []), (np.float32, [0, 2]), (np.float64, [1])]:
        forecasts = (1 + rng.random(updating.n_experts + len(parents))).astype(dtype)
        expected = updating.update(value(forecasts.astype(float) - 1.3, 1.3), parents)
        assert learning.learn(forecasts, 1.3, parents=parents, **given) == pytest.approx(expected)
    assert_allclose(learning.weights, updating.weights, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("loss", ["square", lambda f, y: (f - y) ** 2], ids=["named", "custom"])
def test_learn_reads_no_forecast_of_the_absent(case, loss):
    learning, updating = case.make(4), case.make(4)
    learning.retire([0]), updating.retire([0])
    awake = None if "awake" in case.lacks else [1, 1, 0, 1]
    third = 1 if awake is None else np.nan
    paid = learning.learn([np.inf, 0.5, third, 0], 0, loss, awake=awake)
    assert paid == updating.update([np.nan, 0.25, third, 0], awake=awake)
    assert snapshot(learning) == snapshot(updating)


@pytest.mark.parametrize(
    "loss", ["square", "pinball", lambda f, y: abs(f - y)], ids=["square", "pinball", "custom"]
)
def test_under_clip_a_wild_forecast_has_the_worst_loss(case, loss):
    takes(case, "clip")
    ranged = (
        {"scales": [0.5] * 5, "center": 0.5} if "awake" in case.lacks else {"loss_range": (0, 1)}
    )
    wild, tame = (case.learner(**{**case.arguments(5), **ranged, "clip": True}) for _ in range(2))
    quantile = 0.5 if loss == "pinball" else None
    paid = wild.learn([np.nan, np.inf, -np.inf, 1e308, 7], 7, loss, quantile=quantile)
    assert paid == tame.update([1, 1, 1, 1, 0])
    assert snapshot(wild) == snapshot(tame)


def test_bad_forecasts_and_outcomes_are_named_and_change_nothing(case, rng):
    learner = trained(case, rng, 3)
    for call, message in [
        (lambda: learner.learn([0, np.nan, 0], 0), "forecast of expert 1 is nan"),
        (lambda: learner.learn([0, 0], 0), "received 2 forecasts"),
        (lambda: learner.learn([0, 0, 0], np.nan), "the outcome is nan"),
        (lambda: learner.learn([0, 0, 0], None), "the outcome is nan"),
        (lambda: learner.learn([0, 0, 0], np.inf, lambda f, y: f), "the outcome is inf"),
        (lambda: learner.learn([0, 0, 0], [1, 2]), "outcome needs one number"),
        (lambda: learner.learn([0, 0, 0], 0, "percentage"), "outcome is 0"),
        (lambda: learner.learn([0, 0, 0], 0, "huber"), "loss needs one of"),
        (lambda: learner.learn([0, 0, 0], 0, "pinball"), "a quantile between"),
        (lambda: learner.mix([0, 0, 0], within=(1, 0)), "within needs"),
        (lambda: learner.mix([0, 0, 0], within=(0, np.nan)), "within needs"),
        (lambda: learner.mix(np.zeros((2, 3))), "received 2 rows of forecasts"),
        (lambda: learner.mix(np.zeros((3, 2, 2))), "two dimensions"),
        (lambda: learner.mix([[0, 0], [0, 0], [0, np.nan]]), "forecast of expert 2 is nan"),
    ]:
        assert_refused(learner, call, message)


@pytest.mark.parametrize("n_experts", [1, 7, 9001])
def test_more_queries_agree_with_the_weights(case, rng, n_experts):
    learner = trained(case, rng, n_experts)
    weights, ids = learner.weights, rng.integers(n_experts, size=20)
    assert_allclose(learner.weights_of(ids), weights[ids], rtol=1e-12)
    assert_array_equal(learner.weights_of(None), weights)
    matrix = rng.normal(size=(n_experts, 3))
    assert_allclose(learner.mix(matrix), weights @ matrix, atol=1e-12)
    matrix.flat[rng.integers(matrix.size, size=3)] = np.nan, np.inf, -np.inf
    held = np.nan_to_num(matrix, nan=1).clip(-0.5, 1)
    assert_allclose(learner.mix(matrix, within=(-0.5, 1)), weights @ held, atol=1e-12)
    assert learner.mix(matrix[:, 0], within=(-0.5, 1)) == pytest.approx(weights @ held[:, 0])


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32 rows": lambda a: a.astype("f4"),
    "float32 columns": lambda a: a.astype("f4", order="F"),
    "integers": lambda a: a.astype("i2"),
    "reversed": lambda a: a[::-1].copy()[::-1],
    "strided": lambda a: a.repeat(2, axis=1)[:, ::2],
    "beside NaN": lambda a: np.pad(a, [(0, 0), (0, 2)], constant_values=np.nan)[:, :-2],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("n_experts", "columns"),
    [*((300, d) for d in (0, 1, 2, 3, 5, 13, 37, 70)), (9001, 9), (5, 4100)],
)
def test_a_matrix_is_mixed_in_any_layout(rng, layout, n_experts, columns):
    learner, awake = hr.AdaHedge(n_experts), np.arange(n_experts) % 3 > 0
    learner.update(rng.random(n_experts))
    matrix = rng.integers(-9, 9, (n_experts, columns)).astype(float)
    results = []
    for threads in (1, 3):
        hr.set_threads(threads)
        results.append(learner.mix(LAYOUTS[layout](matrix)))
    assert_array_equal(*results)
    assert_allclose(results[0], learner.weights @ matrix, atol=1e-12)
    expected = learner.weights_of(None, awake=awake) @ matrix
    matrix[~awake] = 0 if layout == "integers" else np.nan
    assert_allclose(learner.mix(LAYOUTS[layout](matrix), awake=awake), expected, atol=1e-12)


def test_pandas_labels_that_are_the_ids_are_matched(case, rng):
    order, matrix = [2, 0, 3, 1], rng.random((3, 4))
    shuffled = pd.DataFrame(matrix)[order]
    labelled, plain = case.make(4), case.make(4)
    assert labelled.update(shuffled.iloc[0]) == plain.update(matrix[0])
    assert labelled.learn(shuffled.iloc[1], 0.5) == plain.learn(matrix[1], 0.5)
    assert_allclose(labelled.replay(shuffled), plain.replay(matrix), rtol=1e-12)
    assert_allclose(labelled.mix(shuffled.T), plain.mix(matrix.T), rtol=1e-12)
    assert labelled.replay([shuffled.iloc[2]]) == plain.replay(matrix[2:])
    awake = pd.Series([True, False, False, True], order)
    assert_array_equal(
        labelled.weights_of(None, awake=awake) > 0, plain.weights_of(None, awake=[0, 1, 1, 0]) > 0
    )
    # Other labels say nothing of the ids, and a list of ids is no value for each expert.
    for index in (list("dcba"), [4, 3, 2, 1], [0, 0, 3, 3]):
        assert plain.mix(pd.Series(matrix[0], index)) == plain.mix(matrix[0])
    plain.branch(pd.Series([3, 0], [1, 0]))
    assert plain.parents[4:].tolist() == [3, 0]


def test_the_labels_of_a_table_of_pairs_are_matched(rng):
    table = rng.random((3, 2))
    shuffled = pd.DataFrame(table).loc[[2, 0, 1], [1, 0]]
    for make in (lambda: hr.Lifelong(3, 2), lambda: hr.CoveredLifelong(hr.Lifelong, 3, 2, 0.01)):
        labelled, plain = make(), make()
        assert labelled.update(shuffled) == plain.update(table)
        assert labelled.learn(shuffled, 0.5) == plain.learn(table, 0.5)
        assert labelled.mix(shuffled) == plain.mix(table)


class Blended(hr.Hedge):
    @property
    def weights(self):
        return (super().weights + 1 / self.n_experts) / 2


def assert_reads(form):
    table = np.array([[0.25, 0.5, 1], [1, 0, 0.125]])

    def results(form):
        def recomputed(recipe):
            def history(rounds, candidates):
                return form(rows[np.ix_(rounds, candidates)])

            rows = np.vstack([np.zeros(3), table])
            return hr.Covered(recipe, 3, 0.1, history).replay(rows)

        learner = hr.Hedge(3, prior=form(table[0]))
        covered, life = hr.Covered(hr.Hedge, 3, 0.1), hr.Lifelong(2, 3)
        return [
            learner.update(form(table[0]), awake=form(table[1])),
            Blended(3).update(form(table[0]), awake=form(table[1])),
            learner.learn(form(table[1]), form(table[0])[1]),
            *learner.replay(form(table)),
            *learner.replay([form(row) for row in table]),
            *hr.aggregate(form(table), form(table.T.copy())[0]).predictions,
            *learner.mix(form(table.T.copy())),
            covered.update(form(table[0])),
            *covered.replay(form(table)),
            covered.mix(form(table[1])),
            life.update(form(table)),
            life.learn(form(table), 0.5),
            *life.replay(form(table[None, None]))[0],
            hr.Bayes(3).observe(form(table[0])),
            hr.Aggregator(3).predict(form(table[0])),
            learner.learn(table[1], 0.5, loss=lambda x, y: form(np.abs(x - y))),
            hr.solve_game(form(table), start=(form(np.full(2, 0.5)), form(np.eye(3)[0]))).value,
            *recomputed(hr.Hedge),
            *recomputed(lambda n: hr.Hedge(n, clip=True)),
        ]

    assert_allclose(results(form), results(np.copy), rtol=1e-12)


def test_bfloat16_as_jax_hands_it_to_numpy():
    assert_reads(lambda array: array.astype(ml_dtypes.bfloat16))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_tensors_of_pytorch_that_require_a_gradient(dtype):
    torch = pytest.importorskip("torch")
    assert_reads(lambda array: torch.tensor(array, dtype=getattr(torch, dtype), requires_grad=True))


@pytest.mark.slow
def test_arrays_of_jax():
    if not importlib.util.find_spec("jax"):
        pytest.skip("needs JAX")
    # In a process of its own, since its threads would upset the tests that fork.
    run_python("""
        import jax.numpy as jnp
        from tests.contract.test_whole_rounds import assert_reads
        for dtype in (jnp.float32, jnp.bfloat16):
            assert_reads(lambda array: jnp.asarray(array, dtype))
    """)


def test_a_bad_value_has_fields_and_survives_pickle(case):
    with pytest.raises(hr.BadValue) as raised:
        case.make(3).replay([[0, 0, 0], [0, 0, case.out_of_range]])
    for bad in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (bad.row, bad.expert, bad.value, bad.noun) == (1, 2, case.out_of_range, "loss")
        assert bad.args == (str(raised.value),)


def test_the_range_and_settings_are_public(case):
    learner = case.make(3)
    for name, value in case.arguments(3).items():
        if name not in ("n_experts", "scales", "prior"):
            assert learner.settings[name] == value
    low, high = learner.loss_range or (-1e9, 1e9)
    learner.update([low, high, low])
    assert learner.clip is False
    if learner.loss_range:
        assert_refused(learner, lambda: learner.update([high + 0.1] * 3), "must be in")
