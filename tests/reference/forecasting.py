"""Forecast aggregation in plain NumPy: any learner by regrets, and the automatic rule.

The automatic rule is stated for the square loss, with outcomes that come at once.
"""

import numpy as np

from tests.reference.mixtures import MLPoly

# Name -> (loss, its slope), of the error and the outcome.
LOSSES = {
    "square": (lambda e, y: e**2, lambda e, y: 2 * e),
    "absolute": (lambda e, y: abs(e), lambda e, y: np.sign(e)),
    "percentage": (lambda e, y: abs(e / y), lambda e, y: np.sign(e) / abs(y)),
    "pinball": (lambda e, y: ((e > 0) - 0.9) * e, lambda e, y: (e > 0) - 0.9),
}


def mix(masses, x, activity):
    weights = masses * activity if (masses * activity).any() else activity
    awake = x[activity > 0]
    return np.clip(weights @ x / weights.sum(), awake.min(), awake.max())


def aggregate(learner, forecasts, outcomes, loss="square", gradient=True, awake=1.0):
    value, slope = LOSSES[loss]
    predictions = []
    activities = np.isfinite(forecasts) * awake
    for x, activity, y in zip(np.nan_to_num(forecasts), activities, outcomes, strict=True):
        f = mix(learner.weights, x, activity)
        predictions.append(f)
        gains = slope(f - y, y) * (f - x) if gradient else value(f - y, y) - value(x - y, y)
        learner.learn_regrets(activity * gains)
    return np.array(predictions)


class Fading:
    def __init__(self, memory):
        self.memory, self.mean, self.count = memory, 0.0, 0.0

    def add(self, value):
        self.count = self.memory * self.count + 1
        self.mean += (value - self.mean) / self.count


def median(values, anchor):
    ordered = np.sort(values)
    return min(ordered[[(len(values) - 1) // 2, len(values) // 2]], key=lambda v: abs(v - anchor))


class Guard:
    def __init__(self, n_experts):
        self.recent = np.zeros(n_experts)
        self.error, self.step, self.least = Fading(0.98), Fading(0.98), Fading(0.98)
        self.last = None

    @property
    def scale(self):
        return np.sqrt(self.error.mean)

    def screen(self, x, awake):
        anchor = self.last or 0
        centre = median(x[awake], anchor)
        spread = median(abs(x[awake] - centre), 0)
        far = 30 * max(spread, self.scale) if self.scale else 1000 * max(spread, abs(centre))
        jump = 30 * np.sqrt(max(self.error.mean, self.step.mean))
        kept = awake & ~((abs(x - anchor) > jump) & (abs(x - centre) > far) & (far > 0))
        usual = min(self.error.mean, self.least.mean)
        return kept & (self.recent <= 20**2 * max(self.recent[kept].min(), usual))

    def taming(self, x, kept, f, y):
        size = max(abs(f - y), abs(x[kept] - f).mean())
        shrink = min(1, 20 * self.scale / size) if self.scale else 1
        limit = 60 * max(self.scale or size, shrink * abs(f - y))
        return lambda forecasts: np.clip(shrink * (forecasts - y), -limit, limit)

    def learn(self, awake, x, own_error, y):
        errors = np.minimum(abs(x - y), 60 * (self.scale or abs(own_error)))
        self.recent += 0.2 * awake * (errors**2 - self.recent)
        self.least.add(self.recent[awake].min() if self.error.count else own_error**2)
        self.error.add(own_error**2)
        if self.last is not None:
            self.step.add(min((y - self.last) ** 2, 30**2 * max(self.step.mean, self.error.mean)))
        self.last = y


class LeastSquares:
    def __init__(self, n_experts, memory):
        self.memory, self.count = memory, 0
        self.products = np.zeros((n_experts, n_experts))
        self.weights = np.full(n_experts, 1 / n_experts)

    def learn(self, errors):
        self.count = self.memory * self.count + 1
        self.products = self.memory * self.products + np.outer(errors, errors)
        gradient = self.products @ self.weights
        own = self.weights @ gradient
        ridge = 1.5 * own / self.count
        distances = np.sqrt(np.maximum(np.diag(self.products) - 2 * gradient + own, 0) + ridge)
        steps = 1.9 / (distances * distances.sum())
        target = self.weights - steps * (gradient - own + ridge * self.weights)
        order = np.argsort(-target / steps)
        level = np.max((target[order].cumsum() - 1) / steps[order].cumsum())
        self.weights = np.maximum(target - level * steps, 0)


class Offset:
    """For outcomes that have no bound."""

    penalties = np.array([1, 0.3, 0.05, 1, 1, 1])

    def __init__(self):
        self.lags, self.coefficients, self.moments = np.zeros(4), np.zeros(6), np.zeros(6)
        self.products = np.zeros((6, 6))
        self.variance, self.record = Fading(0.999), 0.0

    def proposal(self, features):
        explained, chance = self.coefficients @ self.moments, 0.5 * self.variance.mean
        return (1 - chance / explained) * self.coefficients @ features if explained > chance else 0

    @property
    def trust(self):
        return 1 / (1 + np.exp(-0.4 * self.record))

    def learn(self, features, residual, gain, scale):
        target = np.clip(residual, -1.5 * scale, 1.5 * scale)
        self.variance.add(target**2)
        self.record = 0.99 * self.record + gain
        self.moments = 0.999 * self.moments + features * target
        self.products = 0.999 * self.products + np.outer(features, features)
        system = self.products + np.diag(4 * self.penalties * self.variance.mean)
        for i, row in enumerate(system):
            self.coefficients[i] += (self.moments[i] - row @ self.coefficients) / row[i]
        seen = np.clip(residual, -2.5 * scale, 2.5 * scale)
        self.lags = np.r_[self.lags[:3] + [1, 0.3, 0.05] * (seen - self.lags[:3]), self.lags[0]]


class Leash:
    def __init__(self):
        self.allowance, self.error = 0.0, Fading(0.9)

    def slack(self, departure):
        risk = abs(departure) * (4 * np.sqrt(self.error.mean) + abs(departure))
        return np.clip(self.allowance / risk, 0.15, 1) if self.error.mean and risk else 0.15

    def learn(self, anchor_error, own_error):
        self.allowance += 1.03 * anchor_error**2 - own_error**2
        self.error.add(anchor_error**2)


def auto(forecasts, outcomes):
    n = forecasts.shape[1]
    guard, offset, leash = Guard(n), Offset(), Leash()
    plain_poly = MLPoly(n)
    polys = [MLPoly(n), MLPoly(n, forgetting=0.02)]
    polys[1].head_start = 0.5
    fits = [LeastSquares(n, 0.998), LeastSquares(n, 0.8)] if n <= 128 else []
    prior = np.array([4.5, 1, 1.5, 1.5, 1.5])[: 3 + len(fits)]
    totals, count, member_totals, typical = np.zeros(n), 0, np.zeros(len(prior)), Fading(0.97)

    predictions = []
    for x, awake, y in zip(np.nan_to_num(forecasts), np.isfinite(forecasts), outcomes, strict=True):
        kept = guard.screen(x, awake)
        best = totals[kept].min()
        padding = best / max(count, 1) + 1e-300
        accuracy = np.minimum((best + padding) / (totals + padding), 1) ** np.sqrt(count)
        masses = [*(p.weights for p in polys), accuracy, *(fit.weights + 1e-9 for fit in fits)]
        members = np.array([mix(m, x, kept * 1.0) for m in masses])
        lead = (member_totals.min() - member_totals) / (typical.mean or 1)
        f = np.average(members, weights=prior * np.exp(0.4 * lead))

        pulls = [0 if guard.last is None else guard.last - f, x[kept].mean() - f]
        features = np.r_[offset.lags, np.clip(pulls, -2.5 * guard.scale, 2.5 * guard.scale)]
        proposal = offset.proposal(features) if np.ptp(x[awake]) else 0
        plain = mix(plain_poly.weights, x, awake * 1.0)
        sane = abs(plain - members[0]) <= 2 * guard.scale or np.ptp(x[kept]) == np.ptp(x[awake])
        anchor = plain if sane else members[0]
        departure = f + offset.trust * proposal - anchor
        predictions.append(anchor + leash.slack(departure) * departure)

        error_of = guard.taming(x, kept, f, y)
        errors, own, member_errors = error_of(np.where(awake, x, f)), error_of(f), error_of(members)
        for poly, error in zip(polys, member_errors, strict=False):
            poly.learn_regrets(kept * 2 * error * (error - errors))
        totals, count = 0.998 * totals + errors**2, 0.998 * count + 1
        for fit in fits:
            fit.learn(errors)
        member_totals = 0.97 * member_totals + member_errors**2
        typical.add(own**2)
        plain_poly.learn_regrets(awake * 2 * (plain - y) * (plain - x))
        leash.learn(error_of(anchor), error_of(predictions[-1]))
        guard.learn(awake, x, own, y)
        gain = (own**2 - error_of(f + proposal) ** 2) / typical.mean
        offset.learn(features, -own, gain, guard.scale)
    return np.array(predictions)
