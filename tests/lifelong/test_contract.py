import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import hedgerow as hr
from tests.lifelong.streams import perform, random_calls
from tests.support import snapshot

GOOD = np.full((2, 3), 0.5)


@pytest.fixture(params=[hr.BranchingHedge, hr.AdaHedge, hr.BranchingProd])
def life(request):
    learner = hr.Lifelong(2, 3, predictor_learner=request.param)
    learner.replay(np.random.default_rng(0).random((2, 3, 2, 3)))
    return learner


def spoiled(shape, where, value):
    table = np.full(shape, 0.5)
    table[where] = value
    return table


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("update", [spoiled((2, 3), (1, 2), np.nan)], "representation 1, predictor 2 is nan"),
        ("update", [spoiled(6, 3, 1.5)], r"representation 1, predictor 0 is 1.5.*in \[0, 1\]"),
        (
            "update",
            [spoiled((3, 3), (2, 1), -np.inf), [0]],
            "representation 2, predictor 1 is -inf",
        ),
        ("update", [spoiled(7, 3, 2), None, {0: [1]}], "representation 0, predictor 3 is 2"),
        ("update", [np.ma.masked_equal(np.eye(2, 3), 1)], "predictor 0 is nan"),
        ("update", [GOOD.T], "3 rows of losses, but there must be 2"),
        ("update", [GOOD[:, :2]], "2 losses for representation 0, but there must be 3"),
        ("update", [GOOD, None, {1: [0]}], "3 losses for representation 1, but there must be 4"),
        ("update", [np.zeros(5)], "5 losses, but there must be 6"),
        ("update", [[]], "0 losses"),
        ("update", [np.zeros((1, 2, 3))], "two dimensions"),
        ("update", [[["a"] * 3] * 2], "real numbers"),
        ("update", [np.zeros((4, 3)), [0, 2]], "new representation 3 is 2"),
        ("update", [GOOD, None, {2: [0]}], "key of predictor_parents is 2"),
        ("update", [GOOD, None, {-1: [0]}], "key of predictor_parents is -1"),
        ("update", [GOOD, None, {"a": [0]}], "keys of predictor_parents"),
        ("update", [GOOD, None, [0]], "must map representations"),
        ("branch", [[0], {2: [3]}], "new predictor 3 of representation 2 is 3"),
        ("start_task", [[3, 0]], "representation 1 has 0 predictors"),
        ("start_task", [[3, 3, 3]], "3 counts"),
        ("start_task", [[]], "n_predictors needs"),
        ("start_task", [2 * 10**9], "at most"),
        ("mix", [spoiled((2, 3), (0, 1), np.inf)], "forecast of representation 0, predictor 1"),
        ("predictor_weights", [2], "from 0 to 1"),
        (
            "replay",
            [[[GOOD], spoiled((4, 2, 5), (3, 1, 4), 7)]],
            "task 1: row 3: .*predictor 4 is 7",
        ),
        ("replay", [[np.zeros((4, 3, 2))]], r"task 0: the shape is \(4, 3, 2\)"),
        ("replay", [np.zeros((4, 2, 3))], "task 0: received 3 losses in a round"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(life, method, arguments, message):
    untouched = copy.deepcopy(life)
    with pytest.raises(ValueError, match=message):
        getattr(life, method)(*arguments)
    assert snapshot(life) == snapshot(untouched)
    calls = random_calls(np.random.default_rng(1), [3, 3], 8)
    assert perform(life, calls) == perform(untouched, calls)


def test_every_form_of_table_gives_the_same_bits(life):
    table = np.array([[0.0, 1, 1], [1, 0, 1]])
    forms = [
        table.tolist(),
        table.ravel(),
        table.ravel().tolist(),
        tuple(table),
        table.astype(np.float32),
        table.astype(bool),
        np.asfortranarray(table),
        table.repeat(2, axis=1)[:, ::2],
        [table[0].astype(int), table[1].tolist()],
    ]
    twins = [copy.deepcopy(life) for _ in forms]
    paid = life.update(table)
    for twin, form in zip(twins, forms, strict=True):
        assert (twin.update(form), snapshot(twin)) == (paid, snapshot(life))


@pytest.mark.parametrize("learner", [hr.AdaHedge, hr.BranchingProd])
def test_clipping_equals_clipped_losses(learner):
    tasks = np.random.default_rng(2).normal(size=(2, 5, 3, 4))
    clipping = hr.Lifelong(3, 4, predictor_learner=learner, clip=True)
    plain = hr.Lifelong(3, 4, predictor_learner=learner)
    assert np.array_equal(clipping.replay(tasks), plain.replay(tasks.clip(0, 1)))
    assert np.array_equal(clipping.regret, plain.regret)


@pytest.mark.parametrize(
    "learner",
    [hr.BranchingHedge, hr.AdaHedge, partial(hr.Hedge, eta=3), hr.BranchingProd, hr.Muscada],
)
def test_resuming_changes_nothing(learner, tmp_path):
    calls = random_calls(np.random.default_rng(3), [1, 4], 40)
    unbroken, resumed = (hr.Lifelong(2, [1, 4], predictor_learner=learner) for _ in range(2))
    for cut, call in enumerate(calls):
        if cut % 8:
            resumed = pickle.loads(pickle.dumps(resumed))
        else:
            resumed.save(tmp_path / "life")
            resumed = hr.load(tmp_path / "life")
        assert perform(resumed, [call]) == perform(unbroken, [call])
    assert snapshot(resumed) == snapshot(unbroken)


def test_a_state_with_any_array_cut_short_is_refused(life):
    settings, arrays = life._export()
    for name, array in arrays.items():
        if len(array):
            with pytest.raises(ValueError, match=r"wrong|not one|n_representations"):
                hr.Lifelong.__new__(hr.Lifelong)._import(settings, {**arrays, name: array[:-1]})


def test_a_function_can_be_copied_but_not_saved(tmp_path):
    life = hr.Lifelong(2, 3, predictor_learner=lambda n: hr.Hedge(n, eta=n))
    life.update(np.eye(2, 3))
    assert np.array_equal(copy.deepcopy(life).weights, life.weights)
    with pytest.raises(TypeError, match="as its predictor_learner: use pickle"):
        life.save(tmp_path / "life")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictor_learner": hr.AdaHedge(3)}, "predictor_learner needs one of"),
        ({"representation_learner": dict.fromkeys("a").get}, "representation_learner needs one of"),
        ({"predictor_learner": lambda n: hr.Hedge(n + 1)}, "fresh learner for 3"),
        ({"predictor_learner": partial(hr.Hedge, loss_range=(0, 0.5))}, "accept every loss"),
        ({"predictor_learner": partial(hr.Hedge, eta=-1)}, "eta needs"),
        ({"loss_range": None}, "loss_range needs"),
    ],
)
def test_a_learner_that_does_not_fit_is_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        hr.Lifelong(2, 3, **options)


@pytest.mark.parametrize("sizes", [(0, 1), (2, 0), (10**8, 100), (2, [1, 2, 3]), (2, [1.5, 2])])
def test_a_bad_size_is_refused(sizes):
    with pytest.raises(ValueError, match=r"n_representations|predictors"):
        hr.Lifelong(*sizes)


def test_a_failure_to_make_a_learner_changes_nothing():
    allowed = True

    def make(n):
        if not allowed:
            raise MemoryError
        return hr.BranchingProd(n)

    life = hr.Lifelong(2, 3, predictor_learner=make)
    life.update(np.eye(2, 3))
    untouched, allowed = copy.deepcopy(life), False
    for call in (life.start_task, partial(life.update, np.eye(3), [0])):
        with pytest.raises(MemoryError):
            call()
    allowed = True
    assert life.update(np.eye(3), [1]) == untouched.update(np.eye(3), [1])
    assert np.array_equal(life.regret, untouched.regret)


def test_an_interrupted_replay_keeps_whole_rounds():
    def interrupt(rounds):
        raise KeyboardInterrupt

    life, task = hr.Lifelong(2, 2), np.broadcast_to([0, 1.0, 0.5, 0.5], (2_000_000, 4))
    with pytest.raises(KeyboardInterrupt):
        life.replay([task, task], progress=interrupt)
    twin = hr.Lifelong(2, 2)
    twin.replay([task[: life.rounds]])
    assert 0 < life.rounds <= len(task)
    assert snapshot(life) == snapshot(twin)


@pytest.mark.parametrize("learner", [hr.AdaHedge, hr.BranchingProd])
def test_two_threads_take_turns(learner):
    table = np.random.default_rng(4).random((40, 1000))
    shared, alone = (hr.Lifelong(40, 1000, predictor_learner=learner) for _ in range(2))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(shared.update, [table] * 30))
    alone.replay([[table] * 30])
    assert snapshot(shared) == snapshot(alone)


def test_a_learner_that_cannot_be_made_is_named_by_its_role():
    with pytest.raises(ValueError, match=r"predictor_learner=SplitHedge .*'eta'.*partial"):
        hr.Lifelong(2, 2, predictor_learner=hr.SplitHedge)
    with pytest.raises(ValueError, match=r"representation_learner=BranchingProd .*loss_range"):
        hr.Lifelong(2, 2, predictor_learner=hr.AdaHedge, loss_range=None)
