import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from pincom.datasets.fingerprints import fingerprints

VALUES = st.sampled_from([0.0, -0.0, 1.0, 2.0, -1.0, 0.1, np.nan, -np.nan])


@given(arrays(float, (12, 3), elements=VALUES, fill=st.nothing()))
def test_rows_share_a_fingerprint_just_when_their_values_are_equal_in_any_layout(values):
    found = fingerprints(values)
    equal = np.isclose(values[:, None], values, equal_nan=True).all(axis=2)
    assert ((found[:, None] == found) == equal).all()
    for layout in (np.asfortranarray(values, np.float32), sparse.csr_matrix(values)):
        assert (fingerprints(layout) == found).all()


def test_a_stored_fingerprint_stays_valid():
    # The first output of SplitMix64 is the mix of 0x9E3779B97F4A7C15.
    def mix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    assert mix(0x9E3779B97F4A7C15) == 0xE220A8397B1DCDAF
    expected = (mix(0x3F800000) + mix(2 << 32 | 0x7F800000)) % 2**64
    assert fingerprints(np.array([[1, 0, np.nan]])).tolist() == [expected]
