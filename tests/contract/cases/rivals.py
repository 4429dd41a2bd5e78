import hedgerow as hr
from tests.contract.case import Case
from tests.reference import rivals

CASES = [
    Case(
        hr.FollowTheLeader,
        rivals.FollowTheLeader,
        arguments_in_unit=lambda n, unit: {"n_experts": n},
        out_of_range=1e308,
    ),
    Case(hr.RestartHedge, rivals.RestartHedge),
    Case(
        hr.SplitHedge,
        rivals.SplitHedge,
        arguments=lambda n: {"n_experts": n, "eta": 0.7},
        arguments_in_unit=lambda n, unit: {
            "n_experts": n,
            "eta": 0.7 / unit,
            "loss_range": (0, unit),
        },
    ),
    Case(hr.AdaNormalHedge, rivals.AdaNormalHedge),
    Case(
        hr.AdaNormalHedge,
        rivals.AdaNormalHedge,
        "tracking",
        arguments=lambda n: {"n_experts": n, "tracking": True},
        arguments_in_unit=lambda n, unit: {
            "n_experts": n,
            "tracking": True,
            "loss_range": (0, unit),
        },
        exempt={
            "test_a_million_rounds_keep_a_distribution_and_a_bounded_state": "keeps every round",
            "test_a_signal_stops_an_endless_replay": "refuses a replay past its stated limit",
        },
    ),
]
