"""Real scikit-learn estimators that hold exactly the parameters of pincom's fitted members.

They are the reference that the kernels are tested against, and the model that the peers serve.
Loading parameters into scikit-learn takes its private attributes, so none of this is in the
package.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree._tree import NODE_DTYPE

from pincom.model.kernels import CoupledSvm, Forest, Nets
from pincom.model.kernels.forest import FEATURE, LEFT, LIMIT


def _fitted(estimator: Any, features: int, classes: int) -> Any:
    """Fit on noise, so that everything but the parameters is in place."""
    x = np.random.default_rng(0).normal(size=(2 * classes, features))
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(x, np.arange(2 * classes) % classes)


def forest_twin(forest: Forest) -> RandomForestClassifier:
    features, classes = len(forest.edges), forest.n_classes
    twin = _fitted(RandomForestClassifier(len(forest.tree_starts) - 1), features, classes)
    trees = np.split(forest.splits.astype(int), forest.tree_starts[1:-1])
    for estimator, splits in zip(twin.estimators_, trees, strict=True):
        children = splits[:, LEFT:].ravel()
        is_leaf = children < classes
        places = np.where(is_leaf, len(splits) + np.cumsum(is_leaf) - 1, children - classes)
        nodes = np.zeros(len(splits) + is_leaf.sum(), NODE_DTYPE)
        nodes["left_child"] = nodes["right_child"] = -1
        nodes["split_kind"] = -1
        inner = nodes[: len(splits)]
        inner["left_child"], inner["right_child"] = places.reshape(-1, 2).T
        inner["split_kind"] = 0  # by a threshold; a leaf has none
        inner["feature"] = splits[:, FEATURE]
        inner["threshold"] = forest.edges[splits[:, FEATURE], splits[:, LIMIT]]
        values = np.zeros((len(nodes), 1, classes))
        values[places[is_leaf], 0, children[is_leaf]] = 1
        # Rebuilt as a pickle would be, since the constructor's arguments change between releases.
        tree, arguments, _ = estimator.tree_.__reduce__()
        estimator.tree_ = tree(*arguments)
        estimator.tree_.__setstate__(
            {"max_depth": len(splits), "node_count": len(nodes), "nodes": nodes, "values": values}
        )
    return twin


def svm_twin(svm: CoupledSvm) -> SVC:
    vectors = np.ascontiguousarray(svm.points.doubled.T / -2)
    template = SVC(gamma=svm.gamma, probability=True, decision_function_shape="ovo")
    twin = _fitted(template, vectors.shape[1], len(svm.class_starts) - 1)
    twin.support_vectors_, twin.support_ = vectors, np.arange(len(vectors), dtype=np.int32)
    twin._n_support = np.diff(svm.class_starts).astype(np.int32)
    twin.dual_coef_ = twin._dual_coef_ = np.ascontiguousarray(svm.coefficients.T)
    twin.intercept_ = twin._intercept_ = np.zeros(len(svm.slopes))  # the offsets hold them
    twin._probA, twin._probB = np.array(svm.slopes), np.array(svm.offsets)
    return twin


def net_twins(nets: Nets) -> list[MLPClassifier]:
    count, units, classes = nets.output_weights.shape
    twins = []
    for net in range(count):
        twin = _fitted(MLPClassifier((units,), max_iter=1), len(nets.hidden_weights), classes)
        own = slice(net * units, (net + 1) * units)
        twin.coefs_ = [nets.hidden_weights[:, own].copy(), nets.output_weights[net].copy()]
        twin.intercepts_ = [nets.hidden_bias[own].copy(), nets.output_bias[net].copy()]
        twin.out_activation_, twin.n_outputs_ = "softmax", classes
        twins.append(twin)
    return twins


def twins_of(kernel: Any) -> list[Any]:
    """The estimators whose mean probabilities are those of one of the paper's members."""
    if isinstance(kernel, Nets):
        return net_twins(kernel)
    return [forest_twin(kernel) if isinstance(kernel, Forest) else svm_twin(kernel)]
