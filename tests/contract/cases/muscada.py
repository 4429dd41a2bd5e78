import numpy as np

import hedgerow as hr
from tests.contract.case import Case
from tests.reference import muscada

EXEMPT = {
    "test_clip_clamps_finite_losses_only": "it clips to its scales: see test_multi_scale_inputs.py"
}


def scales(n_experts, unit=1.0):
    """From 1 to 1000, in no order."""
    return unit * 1000 ** (np.arange(n_experts) * 0.618 % 1)


def rising_prior(n_experts):
    return np.arange(1, n_experts + 1) / (n_experts * (n_experts + 1) / 2)


def multi_scale_case(learner, statement, variant="", extra=lambda n: {}, lacks=("awake",)):
    def arguments(n_experts, unit=1.0):
        return {"scales": scales(n_experts, unit), **extra(n_experts)}

    return Case(
        learner,
        statement,
        variant,
        arguments,
        arguments,
        out_of_range=1500,
        lacks=lacks,
        exempt=EXEMPT,
    )


CASES = [
    multi_scale_case(hr.Muscada, muscada.Muscada, extra=lambda n: {"prior": rising_prior(n)}),
    multi_scale_case(
        hr.Muscada,
        muscada.ClosedForm,
        "closed_form",
        lambda n: {"tuning": "closed_form"},
        ("awake", "prior"),
    ),
    multi_scale_case(hr.MultiScaleHedge, muscada.MultiScaleHedge, extra=lambda n: {"horizon": 20}),
]
