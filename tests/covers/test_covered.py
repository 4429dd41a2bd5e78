import copy
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from hedgerow.covers import BoxPool, Covered, run_covered
from tests.contract.case import all_cases
from tests.covers.pools import sorted_line
from tests.reference import hedge
from tests.support import ROOT, snapshot

MATRIX = sorted_line(np.random.default_rng(0), 30, 200) * np.linspace(0.1, 1, 30)[:, None]


def distance(points, target):
    return np.linalg.norm(points - target, axis=1)


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_any_learner_runs_behind_a_cover(case):
    run = run_covered(case.make, MATRIX, 0.05)
    learner, cover = case.make(1), hr.Cover(200, 0.05)
    for losses, paid, n_active in zip(MATRIX, run.paid, run.n_active, strict=True):
        parents = cover.observe(losses)
        assert (learner.update(losses[cover.active], parents), cover.n_active) == (paid, n_active)
    assert_allclose(run.covered.regret, run.paid.sum() - MATRIX.sum(axis=0), atol=1e-12)
    assert (run.covered.regret <= run.covered.regret_bound() + 1e-12).all()


def test_a_learner_of_ones_own_runs_and_is_copied():
    own = run_covered(hedge.BranchingHedge, MATRIX, 0.05)
    assert_allclose(own.paid, run_covered(hr.BranchingHedge, MATRIX, 0.05).paid)
    assert copy.deepcopy(own.covered).update(MATRIX[0]) == own.covered.update(MATRIX[0])


class Bare:
    """Has only what the docs ask of a user's learner."""

    def __init__(self, n):
        self.inner = hr.Hedge(n)

    @property
    def weights(self):
        return self.inner.weights

    def update(self, losses, parents):
        self.inner.update(losses, parents)


def test_weights_and_update_are_all_that_a_learner_needs(tmp_path):
    bare, ours = (run_covered(learner, MATRIX, 0.05) for learner in (Bare, hr.Hedge))
    assert bare.regret == pytest.approx(ours.regret)
    bare, ours = bare.covered, ours.covered
    assert isinstance(bare.learner, Bare)
    assert bare.mix(MATRIX[3]) == pytest.approx(ours.mix(MATRIX[3]))
    assert_array_equal(bare.top(3)[0], ours.top(3)[0])
    assert bare.weights[[bare.sample(rng=0), *bare.sample(20, rng=0)]].all()
    assert np.isinf(bare.regret_bound()).all()
    assert_array_equal(copy.deepcopy(bare).regret, bare.regret)
    with pytest.raises(TypeError, match="as its learner: use pickle"):
        Covered(Bare, 200, 0.05).save(tmp_path / "covered")
    trace = hr.run(Covered(Bare, 200, 0.05), hr.environments.Recorded(MATRIX))
    assert trace.regret[-1] == pytest.approx(ours.regret.max())


def test_questions_are_answered_in_the_pools_ids(tmp_path):
    covered = Covered(hr.BranchingHedge, 200, 0.05)
    for losses in MATRIX:
        covered.update(losses)
    covered.save(tmp_path / "covered")
    weights = covered.weights
    assert_array_equal(np.flatnonzero(weights), np.sort(covered.cover.active))
    assert covered.top(1)[0] == weights.argmax()
    assert weights[covered.sample(50, rng=0)].all()
    assert covered.mix(MATRIX[3]) == pytest.approx(weights @ MATRIX[3])
    assert hr.load(tmp_path / "covered").update(MATRIX[3]) == covered.update(MATRIX[3])


def test_a_loss_that_the_learner_refuses_changes_neither_part():
    covered = Covered(hr.BranchingHedge, 200, 0.05)
    covered.update(MATRIX[0])
    before = snapshot(covered)
    with pytest.raises(ValueError, match=r"candidate 77 is 3, but it must be in \[0, 1\]"):
        covered.update(np.where(np.arange(200) == 77, 3, MATRIX[-1]))
    assert snapshot(covered) == before


@pytest.mark.parametrize(
    "make",
    [
        lambda clip: hr.BranchingHedge(1, clip=clip),
        lambda clip: hr.Muscada([0.5], None, 0.5, clip=clip),
    ],
    ids=["range", "scales"],
)
def test_the_cover_sees_what_a_clipping_learner_sees(make):
    clipping = run_covered(make(True), 5 * MATRIX, 0.1)
    plain = run_covered(make(False), (5 * MATRIX).clip(0, 1), 0.1)
    assert_array_equal(clipping.n_active, plain.n_active)
    assert_array_equal(clipping.covered.regret, plain.covered.regret)


@pytest.mark.parametrize("learner", [hr.Hedge(2), hr.Lifelong(1, 1), hr.Muscada, "hedge"], ids=repr)
def test_a_learner_that_does_not_fit_is_refused(learner):
    with pytest.raises(ValueError, match="Covered: learner needs"):
        Covered(learner, 10, 0.1)


@pytest.mark.parametrize("norm", [1, 2, np.inf])
@pytest.mark.parametrize("method", ["grid", "sobol"])
def test_the_radius_is_a_tight_upper_bound(method, norm):
    pool = BoxPool([(-1, 3), (0, 1)], distance, 70, method=method, norm=norm)
    probes = np.stack(np.meshgrid(np.linspace(-1, 3, 241), np.linspace(0, 1, 61)), -1).reshape(
        -1, 2
    )
    furthest = np.linalg.norm(probes[:, None] - pool.points, norm, axis=2).min(axis=1).max()
    assert furthest - 1e-12 <= pool.radius <= 1.1 * furthest
    assert 64 <= len(pool) <= 70
    assert ((pool.points > [-1, 0]) & (pool.points < [3, 1])).all()


@pytest.mark.parametrize(
    ("widths", "size", "expected"),
    [([1, 1, 1], 1000, 1000), ([1, 1e-9], 50, 50), ([1] * 40, 8, 8), ([2], 1, 1)],
)
def test_a_grid_uses_its_allowance(widths, size, expected):
    pool = BoxPool([(0, width) for width in widths], distance, size)
    assert len(np.unique(pool.points, axis=0)) == expected


@pytest.mark.parametrize("method", ["grid", "sobol"])
def test_the_box_epsilon_holds_off_the_pool_however_the_past_is_kept(method):
    rng = np.random.default_rng(1)
    targets, anywhere = rng.random((100, 2)), rng.random((300, 2))
    pool = BoxPool([(0, 1)] * 2, distance, 1024, method=method, lipschitz=1)
    stored = run_covered(hr.AdaHedge, pool, 0.2, targets)
    recomputed = run_covered(hr.AdaHedge, pool, 0.2, iter(targets), memory_limit=4e5)
    assert_array_equal(stored.paid, recomputed.paid)
    assert recomputed.covered.cover.nbytes < 4e5 < stored.covered.cover.nbytes

    active = pool.points[stored.covered.cover.active]
    gaps = [distance(anywhere, y)[:, None] - distance(active, y) for y in targets]
    assert np.abs(gaps).max(axis=0).min(axis=1).max() <= stored.box_epsilon < 0.25


@pytest.mark.parametrize(
    "options",
    [
        {"bounds": [(1, 0)]},
        {"bounds": [(0, np.inf)]},
        {"bounds": [0, 1, 2]},
        {"loss": None},
        {"size": 0},
        {"method": "random"},
        {"norm": 3},
        {"lipschitz": -1},
    ],
)
def test_a_bad_box_is_refused_by_name(options):
    with pytest.raises(ValueError, match=f"BoxPool: {next(iter(options))} needs"):
        BoxPool(**{"bounds": [(0, 1)], "loss": distance, "size": 4, **options})


def test_a_loss_function_of_the_wrong_shape_is_refused():
    pool = BoxPool([(0, 1)], lambda points, y: abs(points - y), 4)
    with pytest.raises(ValueError, match=r"to return shape \(4,\), received \(4, 1\)"):
        run_covered(hr.AdaHedge, pool, 0.1, [0.5])


def test_a_loss_that_is_not_finite_is_named_by_its_parameters():
    pool = BoxPool([(0, 4)], lambda points, y: np.where(points[:, 0] > 3, np.inf, y), 4)
    with pytest.raises(ValueError, match=r"at \[3.5\], received inf"):
        run_covered(hr.AdaHedge, pool, 0.1, [0.5])


def test_progress_is_a_flag_or_a_function():
    done = []
    for progress in (True, done.append):
        run_covered(hr.AdaHedge, MATRIX[:2], 0.1, progress=progress)
        hr.Lifelong(2, 2).replay(np.zeros((1, 3, 2, 2)), progress=progress)
    assert (done[:2], done[-1]) == ([1, 2], 3)


def test_a_past_that_has_run_out_is_named():
    covered = run_covered(hr.AdaHedge, np.zeros((2, 3)), 0.1).covered
    covered.update([0, 0, 0])
    with pytest.raises(ValueError, match="matrix of 2 rounds"):
        covered.update([0, 1, 0])
    with pytest.raises(ValueError, match="history has 1 observations"):
        BoxPool([(0, 1)], distance, 4).history([0.5])(np.arange(2), np.arange(2))


def test_the_sunspot_example(capsys):
    main = runpy.run_path(str(ROOT / "examples" / "sunspot_cover.py"))["main"]
    main.__globals__["SIZE"] = 4000
    main()
    assert "Least error online: the whole pool" in capsys.readouterr().out
