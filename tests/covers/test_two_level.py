import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow.covers import CoveredLifelong, LifelongCover
from tests.reference import cover as reference
from tests.support import snapshot


def tables(seed, rounds=14, rows=25, columns=20):
    """Losses that are smooth in both parameters, and tell more apart as time goes on."""
    rng = np.random.default_rng(seed)
    g, h = rng.random((rows, 1)), rng.random(columns)
    reach = np.linspace(0.1, 1, rounds)
    return np.array(
        [r * np.abs(np.sin(rng.normal() * g + 2 * rng.normal() * h + rng.random())) for r in reach]
    )


@pytest.mark.parametrize("seed", range(8))
def test_equals_the_statement_and_covers_every_pair(seed):
    losses = tables(seed)
    history = (lambda rounds, ids: losses[np.ix_(rounds, ids)]) if seed % 2 else None
    upper = 0.15 if seed % 3 == 0 else None
    cover = LifelongCover(25, 20, 0.2, history, representation_epsilon=upper)
    statement, since = reference.LifelongCover(25, 20), 0
    for t, table in enumerate(losses):
        if t == 7 and seed >= 4:
            cover.restart_predictors()
            statement.restart_predictors()
            since = t
        parents, births = cover.observe(table)
        births = {row: ids.tolist() for row, ids in births.items()}
        assert (parents.tolist(), births) == statement.observe(table, upper or 0.05, 0.2)
        assert cover.predictor_representatives.tolist() == statement.representatives
        assert [
            cover.active_predictors(k).tolist() for k in range(len(cover.active))
        ] == statement.active

        g = cover.representatives
        h = cover.predictor_representatives[[cover.active.tolist().index(k) for k in g]]
        past = losses[since : t + 1]
        assert np.abs(past - past[:, g[:, None], h]).max() <= 0.2 + (upper or 0.05)
    assert 20 < cover.n_active < 500


@pytest.mark.parametrize("restart", [False, True])
def test_a_covered_lifelong_learner_equals_the_parts_driven_by_hand(restart, tmp_path):
    tasks = tables(0, 15).reshape(3, 5, 25, 20)
    covered = CoveredLifelong(hr.Lifelong, 25, 20, 0.2)
    life, cover = hr.Lifelong(1, 1), LifelongCover(25, 20, 0.2)
    for task in tasks:
        covered.save(tmp_path / "covered")
        covered = pickle.loads(pickle.dumps(hr.load(tmp_path / "covered")))
        covered.start_task(restart_predictors=restart)
        life.start_task(1 if restart else None)
        if restart:
            cover.restart_predictors()
        for table in task:
            weights, mixed = covered.weights, covered.mix(table)
            assert weights[covered.sample(rng=0)] > 0
            assert_allclose(weights.sum(axis=1), covered.representation_weights)
            parents = cover.observe(table)
            paid = life.update(cover.select(table), *parents)
            assert covered.update(table) == paid
            assert_allclose([(weights * table).sum(), mixed], paid)
    assert_allclose(covered.regret, life.total_paid - tasks.sum(axis=1).min(axis=2).sum(axis=0))


@pytest.mark.parametrize(
    ("value", "message"), [(7, "is 7"), (np.nan, "candidate 9, entry 4 is nan")]
)
def test_a_refused_round_changes_neither_part(value, message):
    first, second = tables(1)[-2:]
    covered = CoveredLifelong(hr.Lifelong, 25, 20, 0.2)
    covered.update(first)
    before, second[9, 4] = snapshot(covered), value
    with pytest.raises(ValueError, match=message):
        covered.update(second)
    with pytest.raises(ValueError, match=r"must be \(25, 20\)"):
        covered.update(first.T)
    assert snapshot(covered) == before
