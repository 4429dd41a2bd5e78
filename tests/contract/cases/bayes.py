import hedgerow as hr
from tests.contract.case import Case
from tests.reference import bayes

CASES = [
    Case(
        hr.Bayes,
        bayes.Bayes,
        out_of_range=1e308,
        allows=(float("inf"),),
        exempt={"test_the_unit_of_loss_does_not_matter": "a log loss is in nats"},
    )
]
