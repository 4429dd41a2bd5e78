"""The figures show the trace's own numbers."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import hedgerow as hr
from hedgerow.environments import Adversarial, Stochastic


@pytest.fixture
def ax():
    return Figure().subplots()


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_regret(ax):
    trace = hr.run(hr.BranchingHedge(3), Stochastic(3, 50))
    assert trace.plot(ax) is ax
    assert labels(ax) == ["regret", "pseudo-regret", "proved bound"]
    drawn = [line.get_ydata() for line in ax.lines]
    assert_array_equal(drawn, [trace.regret, trace.pseudo_regret, trace.bound])


@pytest.mark.parametrize("n", [1, 3, 40])
def test_weights_fill_the_height(ax, n):
    trace = hr.run(hr.Hedge(n), Stochastic(n, 50))
    trace.plot_weights(ax)
    assert f"{trace.best} (best)" in labels(ax)
    assert ("others" in labels(ax)) == (n == 40)
    assert ax.collections[-1].get_paths()[0].vertices[:, 1].max() == pytest.approx(1)


def test_a_large_tree_is_thinned_and_keeps_the_best_line(ax):
    trace = hr.run(hr.BranchingHedge(300), Adversarial(300, 60, branchings=5))
    trace.plot_tree(ax, max_experts=40)
    assert 40 <= len(ax.collections[0].get_segments()) <= 46
    assert ax.get_ylabel().endswith("of 1,795 experts")
    assert ax.lines[0].get_xdata()[-2] == trace.born[trace.best]


def test_a_deep_tree_is_drawn(ax):
    trace = hr.run(hr.Hedge(2), Adversarial(2, 1500, decoys=1499), checkpoints=1)
    trace.plot_tree(ax)
    assert len(ax.collections[0].get_segments()) >= 150


def test_names_stay_text(ax):
    result = hr.compare({r"$\oops$": hr.Hedge(2), "_mine": hr.Hedge(2)}, Stochastic(2, 9), seeds=2)
    result.plot(ax=ax).figure.savefig(io.BytesIO(), format="raw", dpi=20)
    assert labels(ax) == [r" \$\oops\$", " _mine"]
    assert np.array_equal(ax.lines[1].get_ydata(), result.bands("pseudo_regret")["_mine"].mean)


def test_a_crowd_neither_fills_the_legend_nor_hides_the_branching():
    world = hr.environments.Stochastic(20_000, 3, branchings=1, children=5)
    trace = hr.run(hr.BranchingHedge(20_000), world)
    labels = [text.get_text() for text in trace.plot_weights().get_legend().get_texts()]
    assert set(labels) <= {f"{trace.best} (best)", "others"}
    assert len(trace.plot_tree().collections[1].get_segments()) == 5
