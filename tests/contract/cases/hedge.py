import hedgerow as hr
from tests.contract.case import Case
from tests.reference import hedge

CASES = [
    Case(hr.BranchingHedge, hedge.BranchingHedge),
    Case(
        hr.BranchingHedge,
        hedge.BranchingHedge,
        "wide",
        arguments=lambda n: {"n_experts": n, "loss_range": (-2, 1.25)},
        arguments_in_unit=lambda n, unit: {"n_experts": n, "loss_range": (-2 * unit, 1.25 * unit)},
    ),
    Case(hr.Hedge, hedge.Hedge),
    Case(
        hr.Hedge,
        hedge.Hedge,
        "fixed",
        arguments=lambda n: {"n_experts": n, "eta": 3.0, "loss_range": None},
        arguments_in_unit=lambda n, unit: {"n_experts": n, "eta": 3 / unit, "loss_range": None},
        out_of_range=1e308,
    ),
    Case(
        hr.AdaHedge,
        hedge.AdaHedge,
        arguments_in_unit=lambda n, unit: {"n_experts": n},
        out_of_range=1e308,
    ),
]
