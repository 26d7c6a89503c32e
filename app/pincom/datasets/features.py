"""Find a model's features among the names that new data comes with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pincom.datasets.joins import MAPPED_ID
from pincom.datasets.matrix import Axis
from pincom.datasets.roles import Request, name_columns
from pincom.model.align import (
    Alignment,
    NameMatch,
    align,
    enough_features,
    list_some,
    match_names,
    number_repeats,
)
from pincom.model.scorer import Scorer
from pincom.schemas.options import Collapse, FeatureRecipe, ReadOptions

_CACHED_NAME_LISTS = 8


@dataclass(frozen=True)
class Found:
    """The best match of one side of a matrix, and the names that gave it."""

    names: Sequence[str]
    match: NameMatch
    via: str | None
    notes: tuple[str, ...] = ()


class FeatureFinder:
    """Matches names to one model's features, as its training did. Thread-safe."""

    def __init__(self, scorer: Scorer, recipe: FeatureRecipe) -> None:
        self.scorer = scorer
        self.recipe = recipe
        # A client sends the same names in every request.
        self.for_names = lru_cache(_CACHED_NAME_LISTS)(self._for_names)

    @cached_property
    def folded_names(self) -> frozenset[str]:
        return frozenset(map(str.casefold, [*self.scorer.features, *self.recipe.probes]))

    def request(self, options: ReadOptions) -> Request:
        """What a reader should know when its file is meant for this model."""
        return Request.of(
            options,
            features=self.folded_names,
            unscaled=self.scorer.profile.lowest >= 0,
            preferred_layer=self.recipe.layer,
            counts=self.scorer.profile.counts or self.scorer.normalisation == "cpm",
        )

    def find(self, axis: Axis) -> Found:
        """Match the ids, or an annotation such as the gene symbols if that finds more."""
        features = self.scorer.features
        best: Found | None = None
        for found in self._candidates(axis):
            if best is None or merit(found) > merit(best):
                best = found
            if best.match.found == len(features):
                break
        assert best is not None
        return best

    def suffices(self, found: Found) -> bool:
        """Whether enough of the features were found to score anything."""
        covered = Alignment.of(found.match.places, len(self.scorer.features)).covered()
        return enough_features(covered, self.scorer.blocks)

    def alignment(self, found: Found, collapse: Collapse | None) -> Alignment:
        """Where each column goes. Duplicates merge as asked, or else as they did in training."""
        return self._aligned(found, collapse or self.recipe.collapse)

    def _for_names(self, names: tuple[str, ...]) -> Alignment:
        # One sample has no means to compare, and may hold any share of the features.
        collapse = None if self.recipe.collapse == "max-mean" else self.recipe.collapse
        return self._aligned(self.find(Axis(list(names))), collapse)

    def _aligned(self, found: Found, collapse: Collapse | None) -> Alignment:
        alignment = align(found.match, found.names, self.scorer.features, collapse)
        notes = [*alignment.notes, *found.notes]
        if found.via not in (None, MAPPED_ID):
            notes.append(f"The features were matched by the file's {found.via!r}.")
        if extra := [
            name
            for name, at in zip(found.names, found.match.places, strict=True)
            if at < 0 and name
        ]:
            notes.append(
                f"{len(extra):,} feature(s) that the model does not use were ignored: "
                f"{list_some(extra, 3)}."
            )
        return replace(alignment, notes=tuple(notes))

    def _candidates(self, axis: Axis) -> Iterator[Found]:
        mapped = [MAPPED_ID] if MAPPED_ID in axis.annotations else []
        for via in dict.fromkeys([*mapped, None, *name_columns(axis.annotations)]):
            names = axis.ids if via is None else axis.annotations[via]
            yield _matched(names, self.scorer.features, via)
            if self.recipe.probes:
                yield self._by_other_names(names, via)

    def _by_other_names(self, names: Sequence[str], via: str | None) -> Found:
        """Match the probes or the symbols that the training file had for the features."""
        features, others = self.scorer.features, self.recipe.probes
        position = {name: place for place, name in enumerate(features)}
        wanted = list(dict.fromkeys([*features, *others]))
        goes_to = [position.get(others.get(name, name), -1) for name in wanted] + [-1]
        found = _matched(names, wanted, via)
        note = "The features were matched by the other names that they had in the training file."
        match = replace(found.match, places=[goes_to[at] for at in found.match.places])
        return replace(found, match=match, notes=(*found.notes, note))


def _matched(names: Sequence[str], wanted: Sequence[str], via: str | None) -> Found:
    # An id map gives one gene to several probes, and those are to be merged.
    numbered = names if via == MAPPED_ID else number_repeats(names, wanted)
    pairs = [f"{old} = {new}" for old, new in zip(names, numbered, strict=True) if old != new]
    note = f"Repeats of a name were taken for other genes, as in the model: {list_some(pairs)}."
    return Found(numbered, match_names(numbered, wanted), via, (note,) if pairs else ())


def merit(found: Found) -> tuple[int, bool]:
    """Where nothing matches, a reason for that is worth more than none."""
    return found.match.found, bool(found.match.genomes)
