import pytest

from tests.contract.case import all_cases


@pytest.fixture(params=all_cases(), ids=lambda case: case.name)
def case(request):
    if reason := request.param.exempt.get(request.node.originalname):
        pytest.skip(reason)
    return request.param
