"""Every learner takes any array of numbers, and refuses bad input without changing."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import play, random_rounds, snapshot


class ArrayLike:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "unaligned": unaligned,
    "__array__": ArrayLike,
    "unmasked": np.ma.masked_invalid,
    **{
        dtype: lambda a, dtype=dtype: a.astype(dtype)
        for dtype in ("f2", "f4", ">f8", "g", "?", "i1", "u2", "i4", "i8", "u8", "O")
    },
}


def test_any_form_of_array_gives_the_same_result(case, rng):
    matrix = rng.integers(2, size=(4, 4099)).astype(float)

    def results(form):
        learner, whole = case.make(matrix.shape[1]), form(matrix)
        found = [learner.update(form(matrix[0])), *learner.replay(whole)]
        assert_array_equal(np.asarray(whole), matrix)
        return [*found, learner.mix(form(matrix[1])), *learner.weights]

    expected = results(np.copy)
    for name, form in FORMS.items():
        assert_allclose(results(form), expected, rtol=1e-12, atol=1e-16, err_msg=name)


def test_replays_a_memory_map(case, rng, tmp_path):
    matrix = rng.random((5, 9), dtype=np.float32)
    np.save(tmp_path / "losses.npy", matrix)
    paid = case.make(9).replay(np.load(tmp_path / "losses.npy", mmap_mode="r"))
    assert_allclose(paid, case.make(9).replay(matrix.astype(float)), rtol=1e-12)


def assert_refused(learner, call, message):
    before, weights = snapshot(learner), learner.weights
    with pytest.raises(ValueError, match=message):
        call()
    assert snapshot(learner) == before
    assert_array_equal(learner.weights, weights)


@pytest.mark.parametrize("n_experts", [3, 8, 40_003])
def test_a_bad_loss_is_named_and_changes_nothing(case, rng, n_experts):
    learner, twin = case.make(n_experts), case.make(n_experts)
    good = rng.random((4, n_experts + 2))
    learner.update(good[0, :-2]), twin.update(good[0, :-2])
    for value in [v for v in (np.nan, np.inf, -np.inf, case.out_of_range) if v not in case.allows]:
        for expert in (0, n_experts - 1, n_experts + 1):
            bad = good.copy()
            bad[2, expert] = value
            named = rf"expert {expert} is {value:g}".replace("+", r"\+")
            assert_refused(learner, lambda b=bad: learner.update(b[2], [0, 1]), f"{named}.*must be")
            if expert < n_experts:
                assert_refused(learner, lambda b=bad: learner.replay(b[:, :-2]), f"row 2.*{named}")
    assert learner.update(good[1], [0, 1]) == twin.update(good[1], [0, 1])
    assert snapshot(learner) == snapshot(twin)


def test_a_late_bad_row_leaves_all_rows_unplayed(case, rng):
    learner, matrix = case.make(3), rng.random((3000, 3))
    matrix[2999, 1] = np.nan
    assert_refused(learner, lambda: learner.replay(matrix), "row 2999.*expert 1")


def test_bad_shapes_types_and_parents_change_nothing(case, rng):
    learner = case.make(3)
    play(learner, random_rounds(rng, 3, 2, branching=0))
    row = [0.5] * 3
    for call, message in [
        (lambda: learner.update([0.5] * 4), "received 4 losses.*must be 3"),
        (lambda: learner.update(row, [0]), "must be 4.*1 children"),
        (lambda: learner.update([]), "received 0"),
        (lambda: learner.update([row]), r"one dimension.*\(1, 3\)"),
        (lambda: learner.update(0.5), "one dimension"),
        (lambda: learner.update(["a", "b", "c"]), "real numbers"),
        (lambda: learner.update([1j, 0, 0]), "real numbers"),
        (lambda: learner.update([0, {}, 0]), "real numbers"),
        (lambda: learner.update([0, None, 0]), "expert 1 is nan"),
        (lambda: learner.update(np.ma.array(row, mask=[0, 0, 1])), "expert 2 is nan"),
        (lambda: learner.update([*row, 0], [3]), "new expert 3 is 3.*0 to 2"),
        (lambda: learner.update([*row, 0, 0], [0, 3]), "new expert 4 is 3"),
        (lambda: learner.branch([-1]), "is -1"),
        (lambda: learner.branch([0.5]), "integer ids"),
        (lambda: learner.branch([True]), "integer ids"),
        (lambda: learner.branch(1), "sequence"),
        (lambda: learner.replay(row), "two dimensions"),
        (lambda: learner.replay([row, [0.5]]), "must be an array"),
        (lambda: learner.replay(np.zeros((2, 4))), "received 4 columns"),
        (lambda: learner.mix([1, 2]), "received 2 forecasts"),
        (lambda: learner.mix([1, np.inf, 2]), "forecast of expert 1 is inf"),
        (lambda: learner.top(-1), "count"),
        (lambda: learner.sample(10**15), "size"),
    ]:
        assert_refused(learner, call, message)


def takes(case, parameter):
    if parameter not in inspect.signature(case.learner).parameters:
        pytest.skip(f"{case.name} has no {parameter}")


def test_rounding_at_the_edge_is_clamped(case):
    takes(case, "loss_range")
    arguments = {**case.arguments(2), "loss_range": (-0.1, 0.1)}
    rounded, exact = case.learner(**arguments), case.learner(**arguments)
    assert rounded.update(np.float32([0.1, -0.1])) == exact.update([0.1, -0.1])
    assert snapshot(rounded) == snapshot(exact)
    assert_refused(exact, lambda: exact.update([0.1001, 0]), r"in \[-0.1, 0.1\]")


def test_clip_clamps_finite_losses_only(case):
    takes(case, "clip")
    arguments = {**case.arguments(3), "loss_range": (0, 1), "clip": True}
    wild, tame = case.learner(**arguments), case.learner(**arguments)
    assert wild.update([1e308, -7, 0.5, 3], [1]) == tame.update([1, 0, 0.5, 1], [1])
    assert wild.replay([[9, -1e308, 0.5, 0]]) == tame.replay([[1, 0, 0.5, 0]])
    assert snapshot(wild) == snapshot(tame)
    assert_refused(wild, lambda: wild.update([0, np.inf, 0, 0]), "expert 1 is inf.*finite")


@pytest.mark.parametrize("size", [0, -1, 2.5, True, "3", None, 10**12, 10**30])
def test_an_absurd_size_is_refused(case, size):
    takes(case, "n_experts")
    with pytest.raises(ValueError, match=f"{case.learner.__name__}: n_experts needs"):
        case.learner(**{**case.arguments(2), "n_experts": size})


@pytest.mark.parametrize("bad", [(1, 1), (1, 0), (0, np.inf), (np.nan, 1), (0,), 5, "01"])
def test_a_bad_range_is_refused(case, bad):
    takes(case, "loss_range")
    with pytest.raises(ValueError, match="loss_range needs"):
        case.learner(**{**case.arguments(2), "loss_range": bad})
