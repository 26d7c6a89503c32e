"""Check that a loaded scorer's arrays fit each other, as the kernels do not check bounds."""

from typing import Any, assert_never

import numpy as np

from pincom.model.curves import Curves
from pincom.model.fitted_members import FittedMembers, Member
from pincom.model.kernels import Kernel
from pincom.model.kernels.distance import KernelRidge, Neighbours, Points
from pincom.model.kernels.foreign import Foreign
from pincom.model.kernels.forest import FEATURE, LEFT, MOST_SPLITS, N_EDGES, Forest
from pincom.model.kernels.linear import Hinges, Linear, Quadratic
from pincom.model.kernels.nets import Nets
from pincom.model.kernels.svm import CoupledSvm
from pincom.model.pairs.confidence import SIZE_BANDS
from pincom.model.pairs.members import PairForest
from pincom.model.pairs.scorer import PairScorer
from pincom.model.scorer import Scorer
from pincom.model.view import AS_GIVEN, SHAPE, UNIT_LENGTH, View


def check_scorer(scorer: Scorer | PairScorer) -> None:
    """Raise `ValueError`, naming the first array whose type, shape or indices are wrong."""
    width, classes, members = map(len, (scorer.features, scorer.classes, scorer.member_names))
    least = 1 if isinstance(scorer, PairScorer) else 2
    _require(width > 0 and classes >= least and members > 0, "the features, classes and members")
    for columns in scorer.blocks.values():
        _indices(columns, width, "a block's columns")
    _shapes(scorer.profile, mean_squares=[width], negative_shares=[width])
    for normaliser in scorer.normalisers:
        count = _indices(normaliser.columns, width, "a normaliser's columns")
        _shapes(normaliser, shares=[count if normaliser.method == "cpm" else 0])
    if isinstance(scorer, PairScorer):
        _check_pairs(scorer, width, classes, members)
        return
    _check_members(scorer.fitted, width, classes, members)
    _require(len(scorer.inverse_temperatures) == members, "the temperatures")
    _check_curves(scorer.combination.pins, members)
    _indices(scorer.combination.ranking, members, "the members' ranking", members)
    _check_calibrations(scorer, width, classes, members)
    expectations = scorer.expectations
    _shapes(
        expectations, class_shares=[classes], predicted_shares=[classes], reachable=[classes + 1]
    )
    if expectations.labelled_odds is not None:
        _shapes(expectations, labelled_odds=[classes, 2])


def _check_pairs(scorer: PairScorer, width: int, classes: int, members: int) -> None:
    """What compiled kernels index by. NumPy and SciPy check the rest as it is used."""
    links, rows = scorer.structure.links, len(scorer.known.points)
    _shapes(scorer.structure, np.int64, links=[len(links), 2])
    _indices(links.ravel(), classes, "the hierarchy's links", links.size)
    _shapes(scorer.structure, np.float32, shares=[classes])
    _shapes(scorer.known.estimates, np.float32, confidence=[classes, rows])
    _shapes(scorer.expectations, reachable=[classes + 1])
    _require(scorer.expectations.labelled_odds is None, "the odds of a label")
    _require(len(scorer.members) == members, "the members")
    _check_curves(scorer.normal_scores.curves, width)
    _check_curves(scorer.pins, members)
    _check_curves(scorer.pic, classes)
    for calibration in scorer.calibrations:
        by_count = (calibration.by_band, len(SIZE_BANDS) + 1), (calibration.by_class, classes)
        for levels, count in by_count:
            _shapes(levels, bool, on_its_own=[count])
            _check_curves(levels.curves, count + 1)
    for member in scorer.members:
        if isinstance(member, PairForest):
            # A child comes after its parent, so that every walk ends.
            splits = np.flatnonzero(member.features >= 0)
            _require((member.children[splits] > splits[:, None]).all(), "the splits' children")
        else:
            _shapes(member, np.float32, weights=[rows, classes], bias=[classes])


def _check_calibrations(scorer: Scorer, width: int, classes: int, members: int) -> None:
    coverage = scorer.coverage
    patterns, blocks = coverage.patterns.shape
    _indices(coverage.block_of, blocks, "the features' blocks", width)
    _shapes(coverage, importance=[width], limits=[len(coverage.limits)])
    _require(len(scorer.calibrations) == patterns * len(coverage.limits) > 0, "the calibrations")
    for calibration in scorer.calibrations:
        _shapes(calibration, bool, active=[members])
        _shapes(calibration, distance_limits=[2])
        _shapes(
            calibration.confidence, pool=[members], offsets=[classes], coefficients=[classes, 3]
        )
        _shapes(calibration.levels, bool, on_its_own=[classes])
        _check_curves(calibration.levels.curves, classes + 1)
        _check_curves(calibration.pic, classes)


def _check_curves(curves: Curves, count: int) -> None:
    _shapes(curves, x=[len(curves.x)], y=[len(curves.x)])
    _starts(curves.starts, count, len(curves.x), "the curves' starts")


def _check_members(fitted: FittedMembers, width: int, classes: int, members: int) -> None:
    _require((fitted.n_classes, len(fitted.members)) == (classes, members), "the members")
    inputs = [_view_width(view, width) for view in fitted.views]

    def sizes(member: Any, known: int) -> tuple[int, int]:
        _require(0 <= member.view < len(inputs), "a member's view")
        return inputs[member.view], _indices(member.classes, known, "a member's classes")

    def check(member: Member, known: int) -> None:
        _check_kernel(member.kernel, *sizes(member, known))

    for member in fitted.members:
        check(member, classes)
    if fitted.background is not None:
        check(fitted.background, classes + 1)
    seen, count = sizes(fitted.centroids, classes)
    _shapes(
        fitted.centroids.kernel,
        centres=[count, seen],
        weights=[seen],
        factors=[2, count],
        offsets=[2],
    )


def _view_width(view: View, width: int) -> int:
    """How many values the view makes of a row."""
    columns = _indices(view.columns, width, "a view's columns")
    _require(view.row_scaling in (AS_GIVEN, SHAPE, UNIT_LENGTH), "a view's row scaling")
    summaries = 2 * (view.row_scaling == SHAPE)
    kept = _indices(view.keep, columns + summaries, "a view's kept features")
    _require((view.keep >= columns).sum() == summaries, "a view's kept features")
    _shapes(view, fill=[columns], centre=[kept], scale=[kept])
    if view.projection is None:
        return kept
    _shapes(view, projection=[kept, view.projection.shape[-1]])
    return int(view.projection.shape[-1])


def _check_kernel(kernel: Kernel, inputs: int, classes: int) -> None:
    _require(getattr(kernel, "n_classes", classes) == classes, "a member's count of classes")
    match kernel:
        case Linear():
            _shapes(kernel, weights=[inputs, classes], bias=[classes])
        case Quadratic():
            _shapes(kernel, weights=[2 * inputs, classes], bias=[classes])
        case Hinges():
            terms = _indices(kernel.features, inputs, "the hinges' features", len(kernel.knots))
            _shapes(kernel, knots=[terms], signs=[terms], weights=[terms, classes], bias=[classes])
        case Nets():
            nets, units, _ = kernel.output_weights.shape
            _shapes(kernel, hidden_weights=[inputs, nets * units], hidden_bias=[nets * units])
            _shapes(kernel, output_weights=[nets, units, classes], output_bias=[nets, classes])
        case KernelRidge():
            _shapes(kernel, weights=[_count(kernel.points, inputs), classes], bias=[classes])
        case Neighbours():
            points = _indices(
                kernel.labels, classes, "the neighbours' labels", _count(kernel.points, inputs)
            )
            _require(1 <= kernel.count <= points, "the count of neighbours")
        case CoupledSvm():
            points, pairs = _count(kernel.points, inputs), classes * (classes - 1) // 2
            _shapes(kernel, coefficients=[points, classes - 1], slopes=[pairs], offsets=[pairs])
            _starts(kernel.class_starts, classes, points, "the support vectors' starts", least=0)
        case Forest():
            _check_forest(kernel, inputs)
        case Foreign():
            pass  # scikit-learn checks its own input
        case _:
            assert_never(kernel)


def _check_forest(forest: Forest, inputs: int) -> None:
    splits, starts, edges = forest.splits, forest.tree_starts, forest.edges.shape[-1]
    _shapes(forest, edges=[inputs, edges])
    _require(edges <= N_EDGES and (edges + 1).bit_count() == 1, "the forest's edges")
    _shapes(forest, np.uint16, splits=[len(splits), 4])
    _starts(starts, len(starts) - 1, len(splits), "the trees' starts")
    _require(0 < len(splits) < MOST_SPLITS and splits[:, FEATURE].max() < inputs, "the splits")
    # A child is a class, or a later split of its own tree, so that every walk ends.
    sizes = np.diff(starts)
    own = np.arange(len(splits)) - np.repeat(starts[:-1], sizes)
    child = splits[:, LEFT:].T.astype(np.int64) - forest.n_classes
    inside = (child > own) & (child < np.repeat(sizes, sizes))
    _require(((child < 0) | inside).all(), "the splits' children")


def _count(points: Points, inputs: int) -> int:
    count = len(points.squared_norms)
    _shapes(points, doubled=[inputs, count], squared_norms=[count])
    return count


def _shapes(owner: object, dtype: Any = np.float64, **shapes: list[int]) -> None:
    for name, shape in shapes.items():
        array = getattr(owner, name)
        fits = array.shape == tuple(shape) and array.dtype == dtype
        _require(fits, f"the {name} of {type(owner).__name__}")


def _indices(array: Any, below: int, what: str, count: int | None = None) -> int:
    """The length of an array of indices. Unless `count` gives that, they are a set, in order."""
    _require(array.ndim == 1 and array.dtype == np.int64, what)
    _require(((array >= 0) & (array < below)).all(), what)
    _require(
        len(array) and (np.diff(array) > 0).all() if count is None else len(array) == count, what
    )
    return len(array)


def _starts(array: Any, count: int, end: int, what: str, least: int = 1) -> None:
    """`array` must cut `end` entries into `count` runs of at least `least`."""
    _indices(array, end + 1, what, count + 1)
    _require(array[0] == 0 and array[-1] == end and (np.diff(array) >= least).all(), what)


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} cannot belong to this model")
