import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pincom.fit.learners.views import best_features


@given(st.lists(st.integers(0, 5), min_size=1), st.integers(1, 12))
def test_the_best_features_are_those_a_stable_sort_puts_first(merits, count):
    expected = sorted(sorted(range(len(merits)), key=lambda j: -merits[j])[:count])
    assert best_features(np.array(merits, float), count).tolist() == expected
