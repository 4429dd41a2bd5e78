import hedgerow as hr
from tests.contract.case import Case
from tests.reference import mixtures


def in_any_unit(name, variant="", **settings):
    return Case(
        getattr(hr, name),
        getattr(mixtures, name),
        variant,
        arguments=lambda n: {"n_experts": n, **settings},
        arguments_in_unit=lambda n, unit: {"n_experts": n, **settings},
        out_of_range=1e308,
    )


CASES = [
    in_any_unit("MLPoly"),
    in_any_unit("MLPoly", "forgetful", forgetting=0.05),
    in_any_unit("MLProd"),
    in_any_unit("BOA"),
    in_any_unit("BOA", "forgetful", forgetting=0.05),
    in_any_unit("FixedShare"),
    Case(
        hr.FixedShare,
        mixtures.FixedShare,
        "hedge",
        arguments=lambda n: {"n_experts": n, "eta": 3.0, "alpha": 0, "forgetting": 0.01},
        arguments_in_unit=lambda n, unit: {
            "n_experts": n,
            "eta": 3 / unit,
            "alpha": 0,
            "forgetting": 0.01,
        },
        out_of_range=1e308,
    ),
]
