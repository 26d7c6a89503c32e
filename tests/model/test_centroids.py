import numpy as np

from pincom.model.centroids import Centroids


def test_the_distance_is_measured_to_every_class_that_a_member_could_call():
    centres = np.array([[0.0, 0.0], [1.0, 5.0], [9.0, 9.0]])
    guard = Centroids(centres, np.array([2.0, 0.0]), np.ones((2, 3)), np.zeros(2))
    # One member ties between classes 0 and 2, and the other calls 1, which was not fitted.
    outputs = np.array([[0.5, 0.0, 0.5, 0.0], [0.0, 0.9, 0.0, 0.1]])[:, :, None]
    found = guard.distances(np.array([[1.5, 0.0]]), np.array([0, 2, 3]), outputs)
    weighted, even_with_a_damped_spike = 2 * 1.5**2, 0.5**2 + 5 * 2
    assert found[:, 0].tolist() == [weighted, 1, even_with_a_damped_spike, 1]
