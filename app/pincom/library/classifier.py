"""PINCom as a scikit-learn estimator."""

# `inspect.signature` would evaluate the annotations, and pandas is imported only when needed.
from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pincom.adaptation.difference import LEAST_SHARED_GENES, can_adapt
from pincom.adaptation.reference import Reference
from pincom.arrays import Floats
from pincom.datasets.query import array_query
from pincom.datasets.writers import to_frame
from pincom.errors import InputError
from pincom.fit.pairs.training import fit_pairs
from pincom.fit.training import fit_model
from pincom.fit.training_set import MATRIX_CHECKS, column_names, unnamed_features
from pincom.library.pairs import given_pairs, is_indicator, row_ids
from pincom.model.align import list_some, repeated
from pincom.model.scores import Scores
from pincom.progress import Progress, silent
from pincom.schemas.method import MethodOptions, Normalisation, Preset, UnlabelledUse
from pincom.schemas.options import PredictOptions
from pincom.schemas.pairs import CandidateOptions
from pincom.workflows.candidates import find_candidates
from pincom.workflows.predict import PairPrediction, Prediction, Predictor

if TYPE_CHECKING:
    import pandas as pd


class PINComClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Combine classifiers by their precision index, and accept calls at a chosen precision.

    The method is that of Ko and Windle (2011), with a calibrated confidence and a precision level
    added. `predict` never abstains; `predict_table` says which calls to accept.

    Parameters
    ----------
    members : sequence, optional
        Built-in names such as "rf", scikit-learn classifiers, or (name, classifier) pairs. A name
        ending in "@mrna" sees only the columns named "mrna:...". By default, the preset's.
    preset : {"default", "paper"}
        "paper" is rf, rfo, svm, svmo and nn, with 10 folds repeated 10 times.
    folds, repeats : int, optional
        Of the cross-validation. By default they follow the preset and the number of rows.
    normalise : {"auto", "none", "log2", "cpm", "zscore", "rank", "unit"}
        Applied to each row, in training and in prediction. "auto" takes logarithms of raw counts
        and of unlogged intensities, and leaves anything else alone.
    select_features : int, optional
        Keep this many features, chosen inside each fold.
    unlabelled : {"background", "reference", "ignore"}
        "reference" uses unlabelled rows for a lower bound on precision. "background" also trains
        them as a class that is never called.
    random_state : int, RandomState or None
        One seed gives one model, whatever `n_jobs` is.
    n_jobs : int
        Threads for fitting and predicting; -1 is all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    scorer_ : Scorer
        The fitted members and curves, as plain arrays.
    card_ : ModelCard
        Accuracies, the calls to expect, the reachable precision, and notes on what was done.
    held_out_ : HeldOut
        The cross-validated predictions, with their recall-precision curves.
    pair_data_ : PairData or None
        After fitting to an indicator matrix: the classes and sources. `held_out_` is then None.
    estimators_ : dict
        The fitted clones of the classifiers that were passed in `members`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = PINComClassifier(members=["lda", "knn"]).fit(X, y)
    >>> model.predict_table(X[:1], precision=0.9)[["predicted_class", "accepted"]]
       predicted_class  accepted
    0                0      True
    """

    def __init__(
        self,
        members: Sequence[Any] | None = None,
        *,
        preset: Preset = "default",
        folds: int | None = None,
        repeats: int | None = None,
        normalise: Normalisation = "auto",
        select_features: int | None = None,
        unlabelled: UnlabelledUse = "background",
        random_state: Any = 0,
        n_jobs: int = -1,
    ) -> None:
        self.members = members
        self.preset = preset
        self.folds = folds
        self.repeats = repeats
        self.normalise = normalise
        self.select_features = select_features
        self.unlabelled = unlabelled
        self.random_state = random_state
        self.n_jobs = n_jobs

    def options(self) -> MethodOptions:
        """The parameters as options that can be stored.

        Returns
        -------
        MethodOptions
            Once fitted, with the seed that was used.

        Raises
        ------
        InputError
            If a member is an estimator object, which options cannot name.
        """
        if not all(isinstance(member, str) for member in self.members or ()):
            raise InputError(
                "A member is an estimator object, which options cannot name.", "foreign_member"
            )
        options = self.method_options()
        members = None if self.members is None else list(self.members)
        return options.model_copy(
            update={"members": members, "seed": getattr(self, "seed_", options.seed)}
        )

    def method_options(self) -> MethodOptions:
        """The parameters but for `members`, which may be objects.

        Returns
        -------
        MethodOptions
            Its seed is `random_state` or, if that is no integer, drawn from it.
        """
        if isinstance(self.members, str) or (self.members is not None and not len(self.members)):
            raise InputError(
                f"members is {self.members!r}. Give a list, such as ['rf', 'svm'].", "bad_members"
            )
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        named = self.get_params(deep=False) | {"members": None, "seed": int(seed)}
        try:
            return MethodOptions(**{name: named[name] for name in MethodOptions.model_fields})
        except ValidationError as error:
            problems = (f"{item['loc'][0]}: {item['msg']}" for item in error.errors())
            raise InputError("; ".join(problems) + ".", "bad_option") from None

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        feature_names: Sequence[str] | None = None,
        progress: Progress | None = None,
        hierarchy: Any = None,
        network: Any = None,
        sources: Mapping[str, Any] | None = None,
    ) -> Self:
        """Cross-validate the members, fit the curves, and refit the members on all rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_rows, n_features)
            NaN is a missing value.
        y : array of shape (n_rows,), or indicator matrix of shape (n_rows, n_classes)
            None or "" marks an unlabelled row. An indicator matrix, dense, sparse or a DataFrame,
            trains a model of (row, class) pairs, in which a row has any number of classes.
        groups : array of shape (n_rows,), optional
            Rows of one patient, speaker or batch, which no split separates.
        feature_names : sequence of str, optional
            For an `X` that has no column names of its own.
        progress : callable, optional
            Called with a stage, the steps done and the steps in all.
        hierarchy : path or (parent, child) pairs, optional
            With an indicator matrix. Ancestors that it lacks are appended to `classes_`.
        network : path, or rows of two ids and an optional weight, optional
            With an indicator matrix. The ids are those of the index of `X`.
        sources : dict, optional
            With an indicator matrix: further tables by name, as paths or indexed by such ids.

        Returns
        -------
        self
        """
        if y is None:
            raise InputError("PINComClassifier requires y to be passed, but the target y is None.")
        matrix = self._validated(X, reset=True)
        options = self.method_options()
        features = column_names(X) if feature_names is None else feature_names
        self.pair_data_ = None
        if is_indicator(y):
            self.pair_data_ = data = given_pairs(X, y, hierarchy, network, sources)
            options.members = None if self.members is None else list(self.members)
            found = fit_pairs(
                matrix, data, groups, features, options, self.n_jobs, progress or silent
            )
            named = column_names(y) or hierarchy is not None
            self.classes_ = (
                np.array(data.classes, object) if named else np.arange(len(data.classes))
            )
            self.scorer_: Any = found.scorer
            self.card_, self.seed_, self.estimators_ = found.card, options.seed, dict[str, Any]()
            self.held_out_: Any = None
            return self
        if not (hierarchy is None and network is None and sources is None):
            raise InputError(
                "hierarchy, network and sources need many classes a row. Give y as an indicator "
                "matrix.",
                "bad_option",
            )
        model = fit_model(
            matrix, y, groups, features, options, self.members, self.n_jobs, progress or silent
        )
        self.classes_, self.seed_, self.estimators_ = (
            model.classes,
            options.seed,
            model.scorer.estimators,
        )
        self.scorer_, self.card_, self.held_out_ = model.scorer, model.card, model.held_out
        self._reference = None
        if can_adapt(model.scorer):
            places = np.full(matrix.shape[0], -1)
            places[model.held_out.rows] = model.held_out.truth
            self._reference = Reference.of(matrix, places)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """PINCom's class for every row, whether or not the call would be accepted.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_rows, n_features)
            NaN is a missing value. A DataFrame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,)
            Entries of `classes_`. After fitting to an indicator matrix it is such a matrix, of
            the pairs that are more likely right than wrong.
        """
        if self._has_pairs:
            return (self.predict_proba(X) >= 0.5).astype(np.int64)
        predicted = self.predict_scores(X).predicted
        return np.asarray(self.classes_[predicted])

    def predict_proba(self, X: Any) -> Floats:
        """Class probabilities, in which PINCom's class ranks first.

        That class has its `confidence`, raised where need be to just pass the likeliest other.
        After fitting to an indicator matrix it is each pair's confidence, and a training row
        gets that of models that never saw its classes.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        scores = self.predict_scores(X)
        if self._has_pairs:
            return np.ascontiguousarray(scores.probabilities.T, np.float64)
        probabilities = scores.probabilities.T.copy()
        own = (np.arange(len(probabilities)), scores.predicted)
        probabilities[own] = 0.0
        probabilities[own] = np.maximum(scores.confidence, probabilities.max(axis=1) + 1e-6)
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def predict_table(
        self, X: Any, precision: float = 0.9, *, groups: Any = None, **options: Any
    ) -> pd.DataFrame:
        """The command line's table of calls, which says which of them to accept.

        From 50 rows, `X` is taken as a study, and adapted to if it differs from training. Such a
        DataFrame needs only some of the model's features.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_rows, n_features)
        precision : float, default=0.9
            The share of accepted calls that must be right.
        groups : array of shape (n_rows,), optional
            Each row's study or batch, if `X` may hold several.
        **options
            Those of `pincom predict` that choose calls, such as `per_class`, `accepted_only`,
            `runners_up`, `rows_alone` and `every_class`.

        Returns
        -------
        DataFrame
            One row for each row of `X`, under its index if it has one. `attrs` holds the
            `summary` and the `warnings`.
        """
        # Like any estimator, this one leaves the scale of its input to the caller.
        asked = PredictOptions(precision=precision, **{"allow_other_scale": True} | options)
        check_is_fitted(self)
        if self._has_pairs:
            return self._pair_table(X, asked)
        predictor = Predictor(self.scorer_, reference=lambda: self._reference)
        names = column_names(X)
        is_study = names is not None and predictor.may_be_study(asked, len(X))
        values = self._checked(self._with_all_features(X) if is_study else X)
        if groups is not None and len(groups := list(map(str, groups))) != values.shape[0]:
            raise InputError(
                f"X has {values.shape[0]:,} rows, and groups {len(groups):,}. Give one for each.",
                "wrong_width",
            )
        prediction = predictor.of_array(values, asked, groups)
        blocks = list(
            prediction.tables(lambda scorer, rows: (scorer.score(v, self._threads) for v in rows))
        )
        table = to_frame([calls.call_columns() for calls in blocks])
        if hasattr(X, "iloc"):
            table.index = X.index
        return _with_summary(self._with_given_classes(table, blocks[0].class_columns()), prediction)

    def candidates(
        self,
        class_: Any = None,
        precision: float | None = None,
        *,
        top: int | None = None,
        per_class: bool = False,
    ) -> pd.DataFrame:
        """After fitting to an indicator matrix, the ranked rows that a class does not hold yet.

        Parameters
        ----------
        class_ : optional
            One of `classes_`; by default all.
        precision : float, optional
            List only the candidates that this precision accepts.
        top : int, optional
            At most this many for each class; 20 unless a precision is asked.
        per_class : bool, default=False
            Keep the precision inside every class.

        Returns
        -------
        DataFrame
            The table that `pincom candidates` writes. Rows without ids are numbered from 1.
        """
        check_is_fitted(self)
        if not self._has_pairs:
            raise InputError("Candidates need a fit to an indicator matrix.", "one_class_a_row")
        asked = {"precision": precision, "top": top, "per_class": per_class}
        named = {"class": [] if class_ is None else [str(class_)]}
        found = find_candidates(self.scorer_, CandidateOptions.model_validate(asked | named))
        table = self._with_given_classes(to_frame([found.columns]), ["class"])
        table.attrs = {"warnings": found.warnings}
        return table

    def predict_scores(self, X: Any) -> Scores:
        """All that is known of the rows before a precision is asked.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        Scores
            Class, MaxPIN, PIC, confidence, levels and each member's PIN, as arrays with rows
            along the last axis. Classes are places in `classes_`.
        """
        values = self._checked(X)
        named = {"ids": row_ids(X)} if self._has_pairs else {}
        scores: Scores = self.scorer_.score(values, self._threads, **named)
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scorer_")

    @property
    def _has_pairs(self) -> bool:
        return getattr(self, "pair_data_", None) is not None

    def _pair_table(self, X: Any, asked: PredictOptions) -> pd.DataFrame:
        values = self._checked(X)
        query = array_query(values, ids=row_ids(X))
        prediction = PairPrediction(self.scorer_, query, asked, self._threads)
        whole = asked.model_copy(update={"accepted_only": False})
        blocks = [replace(one, options=whole).asked_for() for one in prediction.tables()]
        table = to_frame([one.call_columns() for one in blocks])
        repeats = len(self.classes_) if asked.every_class else 1
        table.index = (X.index if hasattr(X, "iloc") else table.index[: values.shape[0]]).repeat(
            repeats
        )
        named = [
            name for name in table.columns if name == "predicted_class" or name.startswith("class")
        ]
        return _with_summary(self._with_given_classes(table, named), prediction)

    def _with_given_classes(self, table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
        if not isinstance(self.classes_[0], str):
            as_given = dict(zip(self.scorer_.classes, self.classes_.tolist(), strict=True))
            for name in columns:
                table[name] = table[name].map(as_given)
        return table

    @property
    def _threads(self) -> int | None:
        return None if self.n_jobs == -1 else effective_n_jobs(self.n_jobs)

    def _checked(self, X: Any) -> Any:
        if self._is_ready(X):
            return X
        check_is_fitted(self)
        return self._validated(self._in_training_order(X), reset=False)

    def _validated(self, X: Any, reset: bool) -> Any:
        if hasattr(X, "obs_names"):
            raise InputError(
                "X is an AnnData, which holds more than one matrix. Pass adata.to_df(), or the "
                "sparse adata.X together with feature_names=adata.var_names when fitting.",
                "not_a_matrix",
            )
        return validate_data(self, X, reset=reset, **MATRIX_CHECKS)

    def _is_ready(self, X: Any) -> bool:
        """Whether to skip scikit-learn's validation, which adds over half to a one-row call."""
        return (
            type(X) is np.ndarray
            and X.dtype.kind == "f"
            and X.size > 0
            and hasattr(self, "scorer_")
            and X.shape[1:] == (self.n_features_in_,)
            and not hasattr(self, "feature_names_in_")
        )

    def _with_all_features(self, frame: Any) -> Any:
        """Missing values for the features that a study lacks, if it has enough of the others."""
        features, names = self.scorer_.features, set(frame.columns)
        lacking = [name for name in features if name not in names]
        if not lacking or len(features) - len(lacking) < LEAST_SHARED_GENES:
            return frame
        return frame.reindex(columns=[*frame.columns, *lacking])

    def _in_training_order(self, X: Any) -> Any:
        """Match a DataFrame's columns by name, wherever the frame and the model both have names."""
        names, features = column_names(X), self.scorer_.features
        fitted = getattr(self, "feature_names_in_", None)
        if names is None or (fitted is None and features == unnamed_features(len(features))):
            return X
        place, twice = {name: at for at, name in enumerate(names)}, set(repeated(names))
        for wanted in (features, features if fitted is None else fitted):
            if all(name in place and name not in twice for name in wanted):
                ordered = X[[X.columns[place[name]] for name in wanted]]
                # scikit-learn checks the names that it saw in fitting, and warns of any others.
                ordered.columns = range(len(features)) if fitted is None else fitted
                return ordered
        lacking = [name for name in features if name not in place or name in twice]
        raise InputError(
            f"The DataFrame must have one column for each feature of the model, and has not for "
            f"{list_some(lacking)}. Name the columns as in training, with NaN where a feature was "
            "not measured, or pass an array in the model's order.",
            "missing_features",
        )


def _with_summary(table: pd.DataFrame, prediction: Prediction) -> pd.DataFrame:
    table.attrs = {"summary": prediction.summary().model_dump(), "warnings": prediction.warnings()}
    return table[table["accepted"]] if prediction.options.accepted_only else table
