import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import hedgerow as hr
from hedgerow.covers._search import request_pages
from hedgerow.covers.history import StoredHistory
from tests.covers.pools import POOLS, mistakes, smooth, widening
from tests.reference import cover as reference
from tests.support import snapshot


def look_up(matrix):
    return lambda rounds, candidates: matrix[np.ix_(rounds, candidates)]


def assert_cover_and_packing(cover, past, epsilons):
    def close(first, second):
        return (epsilons >= np.abs(first - second).T).all(axis=-1)

    past = past.astype(float)
    assert close(past, past[:, cover.representatives]).all()
    assert set(cover.representatives) == set(cover.active)
    active = past[:, cover.active]
    assert close(active[:, :, None], active[:, None]).sum() == cover.n_active


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize("epsilon", [0.0, 0.02, 0.1])
@pytest.mark.parametrize("pool", POOLS)
def test_equals_the_statement(pool, epsilon, recompute, monkeypatch):
    monkeypatch.setattr(StoredHistory, "batch_losses", 64)
    matrix = pool(np.random.default_rng(0), 12, 120)
    cover = hr.Cover(120, epsilon, look_up(matrix) if recompute else None)
    statement = reference.Cover(120)
    for losses in matrix:
        assert cover.observe(losses).tolist() == statement.observe(losses, epsilon)
        assert cover.active.tolist() == statement.active
        assert cover.representatives.tolist() == statement.representatives


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data(), st.integers(1, 6), st.integers(1, 40))
def test_the_active_set_is_always_a_cover_and_a_packing(data, rounds, size):
    values = st.floats(-2, 2) | st.sampled_from([0.0, 0.1, 0.2, 0.3, 1e300, -1e300, 5e-324])
    matrix = data.draw(arrays(float, (rounds, size), elements=values))
    epsilons = data.draw(arrays(float, rounds, elements=st.sampled_from([0, 0.1, 0.5, 2])))
    cover = hr.Cover(size, epsilons)
    for t, losses in enumerate(matrix, 1):
        active, representatives = cover.active, cover.representatives
        parents = cover.observe(losses)
        assert_cover_and_packing(cover, matrix[:t], epsilons[:t])
        assert np.array_equal(cover.active[: len(active)], active)
        assert np.array_equal(active[parents], representatives[cover.active[len(active) :]])


@pytest.mark.parametrize("pool", POOLS)
def test_leavers_take_the_earliest_close_candidate_in_a_large_pool(pool):
    matrix = pool(np.random.default_rng(1), 6, 2500).astype(float)
    cover = hr.Cover(2500, 0.05 if pool.__name__ in ("noise", "ties") else 0.01)
    for t, losses in enumerate(matrix, 1):
        before = cover.representatives
        cover.observe(losses)
        moved = np.flatnonzero(cover.representatives != before)[::5]
        distances = np.abs(matrix[:t, moved, None] - matrix[:t, None, cover.active]).max(axis=0)
        earliest = cover.active[(distances <= cover._schedule.at(t)).argmax(axis=1)]
        assert np.array_equal(cover.representatives[moved], earliest)


def test_every_way_to_give_an_epsilon_per_round_agrees():
    matrix, epsilons = smooth(np.random.default_rng(2), 8, 100), [0.2 / t for t in range(1, 9)]
    listed, computed, given_each = (hr.Cover(100, e) for e in (epsilons, lambda t: 0.2 / t, 9))
    statement = reference.Cover(100)
    for losses, epsilon in zip(matrix, epsilons, strict=True):
        expected = statement.observe(losses, epsilon)
        assert listed.observe(losses).tolist() == computed.observe(losses).tolist() == expected
        assert given_each.observe(losses, epsilon).tolist() == expected
    with pytest.raises(ValueError, match="8 values, so none for round 9"):
        listed.observe(matrix[0])


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        ([np.nan, 0, 0], "candidate 0 is nan"),
        ([0, 0, np.inf], "candidate 2 is inf"),
        ([np.inf] * 3, "candidate 0 is inf"),
        (np.ma.masked_equal([0, 1, 0], 1), "candidate 1 is nan"),
        ([0, 0], r"shape \(2,\), but it must be \(3,\)"),
        (np.zeros((3, 2)), r"shape \(3, 2\)"),
        (0.5, r"shape \(\)"),
        (["a", "b", "c"], "real numbers"),
        ([1j, 0, 0], "real numbers"),
    ],
)
def test_bad_losses_are_named_and_change_nothing(losses, message):
    cover = hr.Cover(3, 0.1)
    cover.observe([0, 1, 0])
    before = snapshot(cover)
    with pytest.raises(ValueError, match=message):
        cover.observe(losses)
    assert snapshot(cover) == before


@pytest.mark.parametrize(
    "arguments",
    [(0, 0.1), (10**10, 0.1), (3, -1), (3, np.nan), (3, [0.1, -1]), (3, "a"), (3, 0, 5)],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match=r"Cover: .* needs"):
        hr.Cover(*arguments)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda past: past[:, 1:], "needs to return shape"),
        (lambda past: past * np.nan, "finite losses"),
        (lambda past: past[::-1], "repeat the losses observed"),
    ],
)
def test_a_wrong_history_is_caught(spoil, message):
    matrix = np.array([[0.1, 0.1], [0.2, 0.2], [0.0, 1.0]])
    cover = hr.Cover(2, 0.1, lambda *where: spoil(look_up(matrix)(*where)))
    cover.observe(matrix[0])
    cover.observe(matrix[1])
    with pytest.raises(ValueError, match=message):
        cover.observe(matrix[2])
    assert (cover.rounds, cover.n_active) == (2, 1)


@pytest.mark.parametrize("pool", [smooth, widening])
def test_a_dropped_round_leaves_no_trace(pool):
    rng = np.random.default_rng(3)
    troubled, calm = hr.Cover(300, 0.02), hr.Cover(300, 0.02)
    for losses in pool(rng, 12, 300):
        troubled.plan(rng.random(300))
        assert np.array_equal(troubled.observe(losses), calm.observe(losses))
    assert np.array_equal(troubled.representatives, calm.representatives)


@pytest.mark.parametrize(("epsilon", "advice"), [(1, "history="), (0, "raise epsilon")])
def test_the_memory_limit_is_kept_and_explained(epsilon, advice):
    matrix = np.random.default_rng(4).random((100, 5000))
    cover = hr.Cover(5000, epsilon, None if epsilon else look_up(matrix), memory_limit=1e6)
    with pytest.raises(MemoryError, match=f"memory_limit is 1.0 MB.*{advice}"):
        list(map(cover.observe, matrix))
    assert 3e5 < cover.nbytes <= 1e6
    assert np.array_equal(cover.representatives[cover.active], cover.active)


@pytest.mark.parametrize(("convert", "size"), [(np.round, 1), (np.float32, 4), (np.float64, 8)])
def test_past_losses_take_no_more_bytes_than_they_need(convert, size):
    cover = hr.Cover(10_000, 1)
    for losses in np.random.default_rng(5).random((40, 10_000)):
        cover.observe(convert(losses).astype(float))
    assert size <= cover._history.nbytes / 400_000 <= 1.5 * size


def test_inputs_are_not_kept_and_active_cannot_be_changed():
    cover, buffer = hr.Cover(200, 0.5), np.empty(200, bool)
    matrix = mistakes(np.random.default_rng(6), 10, 200)
    for losses in matrix:
        buffer[:] = losses
        cover.observe(buffer)
    assert_cover_and_packing(cover, matrix, 0.5)
    with pytest.raises(ValueError, match="read-only"):
        cover.active[0] = 1


def test_resuming_changes_nothing(tmp_path):
    unbroken, resumed = hr.Cover(150, 0.02), hr.Cover(150, 0.02)
    for losses in widening(np.random.default_rng(7), 12, 150):
        resumed.save(tmp_path / "cover")
        resumed = pickle.loads(pickle.dumps(hr.load(tmp_path / "cover")))
        assert np.array_equal(resumed.observe(losses), unbroken.observe(losses))
    assert np.array_equal(resumed.representatives, unbroken.representatives)


def test_a_cover_with_a_function_can_be_copied_but_not_saved(tmp_path):
    matrix = smooth(np.random.default_rng(8), 6, 80)
    cover = hr.Cover(80, 0.02, look_up(matrix))
    for losses in matrix:
        assert np.array_equal(copy.deepcopy(cover).observe(losses), cover.observe(losses))
    with pytest.raises(TypeError, match="use pickle"):
        cover.save(tmp_path / "cover")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["cells", "active", "profiles", "epsilons", "history.0"])
def test_a_state_that_would_read_out_of_bounds_is_refused(name):
    cover = hr.Cover(3, 0.1)
    cover.observe([0, 1, 0])
    saved_settings, saved = cover._export()
    saved[name] = saved[name] + 2 if name in ("cells", "active") else saved[name][..., :0]
    with pytest.raises(ValueError, match=r"shape"):
        hr.Cover.__new__(hr.Cover)._import(saved_settings, saved)


def test_blocks_prepared_on_a_thread_keep_the_past_and_the_limit(monkeypatch):
    monkeypatch.setattr("hedgerow.covers.history._LARGEST_BLOCK_BYTES", 50_000)
    monkeypatch.setattr("hedgerow.covers.history.numerics.thread_count", lambda: 2)
    matrix = smooth(np.random.default_rng(9), 40, 3000)
    roomy = hr.Cover(3000, 0.05)
    for losses in matrix:
        roomy.observe(losses)
    assert_cover_and_packing(roomy, matrix, 0.05)
    assert roomy._history._spare is not None

    tight = hr.Cover(3000, 10.0, memory_limit=matrix.nbytes + 80_000)
    for losses in matrix:
        tight.observe(losses)
    assert tight._history._spare is None


def test_requesting_pages_changes_no_byte(rng):
    memory = rng.integers(256, size=5_000_000, dtype=np.uint8)
    before = memory.copy()
    request_pages(memory)
    assert np.array_equal(memory, before)


def test_two_threads_take_turns():
    matrix = smooth(np.random.default_rng(9), 20, 3000)
    cover = hr.Cover(3000, 0.05)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(cover.observe, matrix))
    assert_cover_and_packing(cover, matrix, 0.05)
