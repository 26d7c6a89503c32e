"""Each kernel gives scikit-learn's own probabilities, for one row and for many."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from benchmarks.twins import forest_twin, net_twins, svm_twin
from pincom.fit.learners import distance, linear
from pincom.fit.learners.forest import fit_forest
from pincom.fit.learners.nets import fit_nets
from pincom.fit.learners.svm import fit_svm
from pincom.model.kernels.forest import to_bins, vote_by_sweep, vote_by_walk
from tests.blobs import blobs, by_feature, task

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(params=[(90, 6, 2), (150, 12, 5), (40, 100, 3)], ids=["binary", "five", "wide"])
def data(request):
    rows, features, classes = request.param
    separation = 2 / np.sqrt(features)
    return *blobs(rows, features, classes, separation), blobs(
        150, features, classes, separation, 1
    )[0]


def probabilities(kernel, x):
    output = kernel(by_feature(x))
    assert kernel(by_feature(x[3:4]))[:, 0] == pytest.approx(output[:, 3], abs=1e-12)
    return softmax(output.T, axis=1) if kernel.gives_scores else output.T


def close(expected):
    return pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"oversample": True}, {"extra": True}])
def test_forest(data, options):
    x, y, new = data
    forest = fit_forest(task(x, y), 40, **options)
    assert probabilities(forest, new) == close(forest_twin(forest).predict_proba(new))


def test_forest_at_values_equal_to_a_threshold_and_just_beside():
    x, y = blobs(200, 4)
    forest = fit_forest(task(np.rint(x * 2), y), 30)
    halves = np.random.default_rng(0).integers(-8, 8, (200, 4)) + 0.5
    assert np.isin(halves, forest.edges).mean() > 0.5
    twin = forest_twin(forest)
    for new in (halves, halves + 1e-12, halves + 1e-6, halves - 1e-6):
        bins = to_bins(by_feature(new), forest.edges)
        for vote in (vote_by_sweep, vote_by_walk):
            assert (
                close(twin.predict_proba(new)) == vote(bins, forest.splits, forest.tree_starts, 3).T
            )


@pytest.mark.parametrize("plain", [RandomForestClassifier, ExtraTreesClassifier])
def test_grown_forests_are_as_near_to_scikit_learn_s_as_two_of_its_own_are(plain):
    (x, y), (new, _) = blobs(200, 9, 4, 0.6), blobs(300, 9, 4, 0.6, seed=1)
    ours = probabilities(fit_forest(task(x, y), 300, extra=plain is ExtraTreesClassifier), new)
    one, other = (plain(300, random_state=seed).fit(x, y).predict_proba(new) for seed in (0, 1))
    assert np.abs(ours - one).mean() < 1.25 * np.abs(other - one).mean()


def test_rows_that_nothing_tells_apart_vote_for_their_commonest_class():
    forest = fit_forest(task(np.zeros((9, 2)), np.array([0] + [1] * 8)), 20, extra=True)
    assert forest(np.zeros((2, 1)))[:, 0].tolist() == [0, 1]


@pytest.mark.parametrize("oversample", [False, True])
def test_svm(data, oversample):
    x, y, new = data
    svm = fit_svm(task(x, y), oversample)
    assert probabilities(svm, new) == close(svm_twin(svm).predict_proba(new))


def test_svm_sigmoids_are_near_libsvm_s(data):
    x, y, new = data
    ours = probabilities(fit_svm(task(x, y), False, ((1.0, 1.0),)), new)
    plain = SVC(gamma="auto", probability=True, random_state=0).fit(x, y)
    assert np.abs(ours - plain.predict_proba(new)).mean() < 0.06


def test_weighted_rows_give_the_machine_that_copied_rows_do():
    x, y = blobs(90, 5)
    kept = (y == 0) | (np.arange(90) < 30)
    x, y, new = x[kept], y[kept], blobs(20, 5, seed=1)[0]
    copies = np.where(y == 0, 1, 3)
    plain = SVC(gamma="auto", decision_function_shape="ovo", tol=1e-5)
    plain.fit(np.repeat(x, copies, axis=0), np.repeat(y, copies))
    ours = svm_twin(fit_svm(task(x, y), True, ((1.0, 1.0),))).decision_function(new)
    assert ours + plain.intercept_ == pytest.approx(plain.decision_function(new), abs=5e-3)


def test_nets(data):
    x, y, new = data
    nets = fit_nets(task(x, y), 3, (3.0, 0.5))
    plain = np.mean([twin.predict_proba(new) for twin in net_twins(nets)], axis=0)
    assert probabilities(nets, new) == close(plain)


def test_nets_learn_a_boundary_that_no_line_gives_as_well_as_scikit_learn_s():
    x = np.random.default_rng(0).normal(size=(900, 2))
    y = (x[:, 0] * x[:, 1] > 0) + (x[:, 0] > 1) * 1
    ours = probabilities(fit_nets(task(x[:400], y[:400]), 4, (0.5,)), x[400:])
    plain = MLPClassifier((32,), solver="lbfgs", alpha=0.5, max_iter=2000, random_state=0)
    plain = plain.fit(x[:400], y[:400]).predict_proba(x[400:])
    assert log_loss(y[400:], ours) < log_loss(y[400:], plain) + 0.1


def test_lda_with_ledoit_and_wolf_s_shrinkage(data):
    x, y, new = data
    x = x * np.linspace(0.3, 3, x.shape[1])
    residuals = x - np.array([x[y == k].mean(axis=0) for k in y])
    shrinkage = ledoit_wolf_shrinkage(residuals, assume_centered=True)
    plain = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(x, y)
    assert probabilities(linear.fit_lda(task(x, y)), new) == close(plain.predict_proba(new))


def test_logistic_regression(data):
    x, y, new = data
    plain = LogisticRegression(
        alpha=linear.LOGISTIC_PENALTY, max_iter=1000, tol=linear.LOGISTIC_TOLERANCE
    )
    ours = probabilities(linear.fit_logistic(task(x, y)), new)
    assert ours == close(plain.fit(x, y).predict_proba(new))


def test_naive_bayes(data):
    x, y, new = data
    plain = GaussianNB(var_smoothing=linear.BAYES_SMOOTHING).fit(x, y)
    assert probabilities(linear.fit_naive_bayes(task(x, y)), new) == close(plain.predict_proba(new))


def test_concept_vectors(data):
    x, y, new = data
    x, new = normalize(x), normalize(new)
    cosines = cosine_similarity(new, [x[y == k].mean(axis=0) for k in np.unique(y)])
    assert close(cosines) == linear.fit_concept_vectors(task(x, y))(by_feature(new)).T


def test_euclidean_neighbours(data):
    x, y, new = data
    ours = probabilities(distance.fit_neighbours(task(x, y), 6, by_cosine=False), new)
    assert ours == close(KNeighborsClassifier(6).fit(x, y).predict_proba(new))


def test_cosine_neighbours(data):
    x, y, new = data
    plain = KNeighborsClassifier(10, metric="cosine", weights=lambda d: np.maximum(1 - d, 0))
    ours = distance.fit_neighbours(task(normalize(x), y), 10, by_cosine=True)
    assert probabilities(ours, normalize(new)) == close(plain.fit(x, y).predict_proba(new))


def test_a_row_opposite_to_every_neighbour_is_shared_equally():
    ours = distance.fit_neighbours(task(np.eye(2), np.arange(2)), 2, by_cosine=True)
    assert ours(by_feature(normalize([[-1, -2]])))[:, 0].tolist() == [0.5, 0.5]


def test_kernel_ridge_up_to_its_temperature(data):
    x, y, new = data
    ours = distance.fit_kernel_ridge(task(x, y), (0.3,))
    prior = np.bincount(y) / len(y)
    plain = KernelRidge(alpha=0.3, kernel="precomputed")
    plain.fit(np.exp(-ours.decay * euclidean_distances(x)), np.eye(len(prior))[y] - prior)
    expected = plain.predict(np.exp(-ours.decay * euclidean_distances(new, x))) + prior
    assert ours(by_feature(new)).T / ours.bias.sum() == close(expected)
