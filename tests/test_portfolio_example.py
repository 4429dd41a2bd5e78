import pytest

from examples.universal_portfolio import invest, simulated_market


def test_the_wealth_held_is_the_evidence_and_beats_every_stock():
    wealth = invest(simulated_market(), 2000)
    assert wealth["universal portfolio"] == pytest.approx(wealth["its evidence"], rel=1e-10)
    assert wealth["its guarantee"] == pytest.approx(wealth["best of the portfolios"] / 2000)
    assert 2 * wealth["best stock"] < wealth["universal portfolio"]
    assert wealth["universal portfolio"] < wealth["best of the portfolios"]


def test_returns_are_not_taken_for_relatives():
    with pytest.raises(ValueError, match="above 0"):
        invest(simulated_market() - 1, 10)
