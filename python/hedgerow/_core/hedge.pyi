from . import Learner, LossRange

class Hedge(Learner):
    def __init__(self, experts: int, eta: float | None, range: LossRange, /) -> None: ...

class BranchingHedge(Learner):
    def __init__(self, experts: int, range: LossRange, /) -> None: ...

class AdaHedge(Learner):
    def __init__(self, experts: int, range: LossRange, /) -> None: ...
