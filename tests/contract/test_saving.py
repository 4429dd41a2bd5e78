"""Every learner resumes exactly where it was saved."""

import copy
import pickle

import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from tests.support import play, random_rounds, snapshot


def through_file(learner, folder):
    learner.save(folder / "learner.hedgerow")
    return hr.load(folder / "learner.hedgerow")


@pytest.mark.parametrize(
    "duplicate",
    [
        through_file,
        lambda learner, _: pickle.loads(pickle.dumps(learner)),
        lambda learner, _: copy.deepcopy(learner),
    ],
    ids=["file", "pickle", "deepcopy"],
)
def test_resuming_changes_no_bit(case, rng, tmp_path, duplicate):
    unbroken, resumed = case.make(3), case.make(3)
    for step in random_rounds(rng, 3, 20):
        original, resumed = resumed, duplicate(resumed, tmp_path)
        assert type(resumed) is case.learner
        assert_array_equal(resumed.weights, unbroken.weights)
        assert play(resumed, [step]) == play(unbroken, [step])
        assert original.rounds == resumed.rounds - 1
    assert snapshot(resumed) == snapshot(unbroken)
    assert_array_equal(resumed.regret_bound(), unbroken.regret_bound())


def test_a_state_with_a_missing_or_short_array_is_refused(case, rng):
    learner = case.make(4)
    play(learner, random_rounds(rng, 4, 5, branching=1))
    version, settings, arrays = learner.__getstate__()
    for name, array in arrays.items():
        damaged = [{key: value for key, value in arrays.items() if key != name}]
        if array.size:
            damaged.append({**arrays, name: array[:-1]})
        for state in damaged:
            with pytest.raises(ValueError, match=r"\w"):
                case.learner.__new__(case.learner).__setstate__((version, settings, state))
