import hedgerow as hr
from tests.contract.case import Case
from tests.reference import prod

CASES = [
    Case(hr.BranchingProd, prod.BranchingProd),
    Case(
        hr.BranchingProd,
        prod.BranchingProd,
        "wide",
        arguments=lambda n: {"n_experts": n, "loss_range": (-2, 1.25)},
    ),
]
