from functools import reduce

import numpy as np
import pytest
from scipy.stats import hypergeom

from idml_widget.rules.statistics.tails import fisher, stratified


@pytest.mark.parametrize("most", [5, 30, 3_000, 30_000_000])
def test_fisher_equals_scipy(most):
    rng = np.random.default_rng(most)
    total = rng.integers(2, most, 100)
    n, cases = rng.integers(1, total), rng.integers(1, total)
    excess = 3 * np.sqrt(n * cases / total) * rng.random(100) * (1 - n / total)
    observed = np.minimum(n * cases / total + excess + 1, np.minimum(n, cases)).astype(np.int64)
    ours = fisher(np.column_stack([n, observed]), np.column_stack([total, cases]))
    expected = hypergeom.sf(observed - 1, total, cases, n)
    np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=1e-300)


@pytest.mark.parametrize(
    ("strata", "most", "risk"), [(2, 40, 0.3), (20, 2000, 0.003), (60, 8, 0.3)]
)
def test_the_saddlepoint_is_near_the_exact_stratified_test(strata, most, risk):
    rng, compared = np.random.default_rng(strata), 0
    for _ in range(25):
        total = rng.integers(2, most, strata)
        n = rng.binomial(total, 0.01 if most > 100 else 0.4)
        hits = rng.binomial(n, min(0.9, risk * rng.uniform(2, 12 if most > 100 else 3)))
        cases = hits + rng.binomial(total - n, risk)
        parts = (
            hypergeom.pmf(np.arange(b + 1), a, b, c)
            for a, b, c in zip(total, cases, n, strict=True)
        )
        exact = reduce(np.convolve, parts)[hits.sum() :].sum()
        if 1e-10 < exact < 0.1:
            ours = stratified(
                np.column_stack([n, hits])[None], np.column_stack([total, cases])[None]
            )
            assert 0.6 * exact < ours[0] < 1.5 * exact
            compared += 1
    assert compared > 8
