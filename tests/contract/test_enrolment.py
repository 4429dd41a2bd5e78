import hedgerow as hr
from tests.contract.case import all_cases


def test_every_exported_learner_is_enrolled():
    exported = {getattr(hr, name) for name in hr.__all__} - {hr.Learner}
    learners = {cls for cls in exported if isinstance(cls, type) and issubclass(cls, hr.Learner)}
    assert learners == {case.learner for case in all_cases()}
