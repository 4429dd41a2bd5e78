"""The examples run, and show what the docs say they show."""

import runpy

import numpy as np

from tests.support import ROOT


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_carriers(capsys):
    carriers = example("carriers")
    runs = [carriers["travel_times"]((0, 0), seed) for seed in range(50)]
    worst = {
        name: np.max([carriers["regret"](make(), times) for times in runs], axis=0)
        for name, make in carriers["LEARNERS"].items()
    }
    assert worst["Muscada"][0] < worst["AdaHedge"][0] / 1.5
    assert worst["Muscada"][1] > worst["AdaHedge"][1]
    carriers["main"]()
    assert "erratic is faster" in capsys.readouterr().out


def test_posted_prices():
    shares = example("posted_prices")["shares"]
    assert shares("Muscada", "ordinary buyers").min() > 99.8
    assert shares("AdaHedge", "ordinary buyers").min() < 80
    uniform, leaning, ada_hedge = (
        shares(seller, "rare high buyers").mean()
        for seller in ("Muscada", "prior ~ price", "AdaHedge")
    )
    assert uniform < leaning < ada_hedge
