import pytest
from sklearn.feature_selection import f_classif

from pincom.fit.learners.moments import class_moments
from tests.blobs import blobs


@pytest.mark.parametrize("offset", [0, 1e9])
def test_moments_match_numpy_and_rank_features_as_anova_does(offset):
    x, y = blobs(100, 20)
    moments = class_moments(x + offset, y * 7)
    assert moments.mean - offset == pytest.approx(x.mean(axis=0), abs=1e-5)
    assert moments.spread == pytest.approx(x.std(axis=0), abs=1e-5)
    assert (moments.ratio.argsort() == f_classif(x, y)[0].argsort()).all()
