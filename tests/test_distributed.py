import os
import time
import weakref
from collections import Counter

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from hedgerow.distributed import replay

SETTINGS = [
    (hr.BranchingHedge, {}),
    (hr.BranchingHedge, {"loss_range": (0.25, 0.5), "clip": True}),
    (hr.Hedge, {"loss_range": (-3, 2)}),
    (hr.Hedge, {"eta": 2.0, "loss_range": None}),
]


def assert_same(result, learner, paid):
    assert_allclose(result.paid, paid, atol=1e-10, rtol=0)
    assert_allclose(result.weights.compute(), learner.weights, rtol=1e-10)
    assert_allclose(result.regret.compute(), learner.regret, atol=1e-10)
    assert_array_equal(result.top(7)[0], learner.top(7)[0])
    assert_allclose(result.top(7)[1], learner.top(7)[1], rtol=1e-10)
    assert (result.rounds, result.n_experts) == (learner.rounds, learner.n_experts)


@pytest.mark.parametrize(("cls", "settings"), SETTINGS)
def test_equals_one_process_through_branching(rng, cls, settings):
    first, second = rng.random((30, 100)), rng.random((9, 104), dtype=np.float32)
    learner = cls(100, **settings)
    result = replay(da.from_array(first, chunks=(7, 3)), cls, **settings)
    assert_same(result, learner, learner.replay(first))

    learner.branch([99, 3, 3]), learner.branch([100])
    later = result.branch([99, 3, 3]).branch([100]).replay(da.from_array(second, chunks=(4, 50)))
    assert_same(later, learner, learner.replay(second))
    assert result.rounds == 30


@pytest.mark.parametrize("chunks", [(70_000, 3), (900, 5)])
def test_a_long_run_loses_no_digits(rng, chunks):
    losses, learner = rng.random((200_000, 8)), hr.Hedge(8, eta=0.5)
    result = replay(da.from_array(losses[:-5], chunks=chunks), hr.Hedge, eta=0.5)
    assert_same(result, learner, learner.replay(losses[:-5]))
    result = result.replay(da.from_array(losses[-5:], chunks=2))
    assert_same(result, learner, learner.replay(losses[-5:]))
    assert_allclose(result.totals.compute(), losses.sum(axis=0), rtol=1e-13)


def test_one_expert_no_rounds_ties_and_empty_chunks():
    assert replay(da.ones((3, 1))).paid.tolist() == [1, 1, 1]
    assert replay(da.ones((0, 4))).weights.compute().tolist() == [0.25] * 4
    tied = replay(da.ones((4, 6), chunks=((2, 0, 2), (0, 4, 2))))
    assert tied.top(5)[0].tolist() == [0, 1, 2, 3, 4]
    assert tied.totals.compute().tolist() == [4] * 6


def test_each_chunk_is_computed_once():
    computed = Counter()

    def chunk(block_id=None):
        computed[block_id] += 1
        return np.full((2, 5), 0.5)

    result = replay(da.map_blocks(chunk, chunks=((2, 2, 2), (5, 5)), meta=np.empty((0, 0))))
    result.weights.compute(), result.top(), result.branch([0]).totals.compute()
    assert list(computed.values()) == [1] * 6


def test_a_large_offset_costs_the_regret_no_digits(rng):
    matrix, span = 1e9 + rng.random((24, 30)), (1e9, 1e9 + 1)
    learner = hr.BranchingHedge(30, loss_range=span)
    result = replay(da.from_array(matrix[:9], chunks=7), loss_range=span)
    result = result.replay(da.from_array(matrix[9:], chunks=7))
    learner.replay(matrix)
    assert_allclose(result.regret.compute(), learner.regret, atol=1e-10, rtol=0)


def test_many_branchings_keep_the_graph_small(rng):
    matrix, learner = rng.random((3, 200)), hr.BranchingHedge(200)
    result, paid = replay(da.from_array(matrix, chunks=100)), learner.replay(matrix)
    for parents in [np.int8([5, 3]), *([200 + k, k] for k in range(40))]:
        result = result.branch(parents)
        learner.branch(parents)
    assert result.totals.numblocks == (3,)
    assert_same(result, learner, paid)


def test_rows_cut_into_columns_are_not_all_held_at_once():
    alive, counts = weakref.WeakValueDictionary(), []

    def read(number):
        alive[number] = rows = np.full((2, 40), 0.5)
        counts.append(len(alive))
        return rows

    files = [da.from_delayed(dask.delayed(read)(k), (2, 40), float) for k in range(30)]
    with dask.config.set(scheduler="sync"):
        replay(da.concatenate(files).rechunk((2, 10)))
    assert len(counts) == 30
    assert max(counts) <= 3


def test_bad_input_is_named_by_its_global_position(rng):
    matrix = rng.random((20, 30))
    result = replay(da.from_array(matrix))
    matrix[13, 27] = 1.5
    for call, message in [
        (lambda: result.replay(da.from_array(matrix, chunks=(6, 8))), "row 13.*expert 27 is 1.5"),
        (lambda: result.replay(da.ones((2, 31))), "31 columns"),
        (lambda: result.branch([0, 30]), "new expert 31 is 30"),
        (lambda: result.branch([0.5]), "integer ids"),
        (lambda: replay(matrix), "a Dask array"),
        (lambda: replay(da.ones(3)), "rounds x experts"),
        (lambda: replay(da.ones((2, 2)), hr.AdaHedge), "BranchingHedge or Hedge"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.fixture(scope="module")
def client():
    with (
        # An idle worker may take over a busy one's column, totals and all, as the docs say.
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
        deadline = time.monotonic() + 30
        while len(client.nthreads()) < 2 and time.monotonic() < deadline:
            time.sleep(0.1)  # Closing can hang while a worker is being restarted.


def lazy_losses(rows, width, before_each=lambda block_id: None):
    def chunk(block_id=None):
        before_each(block_id)
        return np.random.default_rng(block_id).random((rows, width))

    return da.map_blocks(chunk, chunks=((rows,) * 6, (width,) * 4), meta=np.empty((0, 0)))


@pytest.mark.cluster
def test_traffic_does_not_grow_with_the_width_of_a_chunk(client):
    def sent():
        counts = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(counts.values())

    all_summaries = 2 * 6 * 4 * (10 * 72 + 200)
    for width in (100, 100_000):
        before = sent()
        with client.as_current(), dask.config.set(scheduler="distributed"):
            replay(lazy_losses(10, width)).replay(lazy_losses(10, width))
        assert sent() - before <= 2 * all_summaries


@pytest.mark.cluster
def test_plays_chunks_that_the_cluster_holds(client):
    losses, learner = lazy_losses(2, 5), hr.BranchingHedge(20)
    matrix = losses.compute(scheduler="sync")
    learner.replay(matrix)
    with client.as_current(), dask.config.set(scheduler="distributed"):
        held = losses.persist()
        assert_same(replay(held).replay(held), learner, learner.replay(matrix))


@pytest.mark.cluster
def test_survives_a_worker_that_ends_midway(client, tmp_path):
    marker = tmp_path / "ended"

    def end_once(block_id):
        if block_id == (3, 1) and not marker.exists():
            marker.touch()
            os._exit(1)

    learner = hr.BranchingHedge(4 * 5000)
    paid = learner.replay(lazy_losses(5, 5000).compute(scheduler="sync"))
    with client.as_current(), dask.config.set(scheduler="distributed"):
        assert_same(replay(lazy_losses(5, 5000, end_once)), learner, paid)
        with pytest.raises(ValueError, match=r"row 7: the loss of expert 12 is nan"):
            replay(da.where(da.arange(160).reshape(8, 20).rechunk(5) == 152, np.nan, 0.5))
    assert marker.exists()
