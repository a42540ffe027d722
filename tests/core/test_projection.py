import numpy as np

from cmiselect._core.projection import Span


def test_an_extended_span_gives_the_residuals_of_weighted_least_squares(rng):
    terms, values = rng.normal(size=(9, 300)).astype("f"), rng.normal(size=(2, 300)).astype("f")
    terms[7] = terms[0] - terms[4]
    weight = rng.uniform(0.2, 2, 300).astype("f")
    span = Span([terms[:3]], weight).extended(terms[3:6]).extended(terms[:0]).extended(terms[6:])
    design, root = np.vstack([np.ones(300), terms]), np.sqrt(weight)
    coef = np.linalg.lstsq((design * root).T, (values * root).T, rcond=1e-5)[0]
    np.testing.assert_allclose(span.outside(values), values - coef.T @ design, atol=1e-3)
