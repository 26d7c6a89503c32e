"""Match a file's features to a model's by name, repairing what other programs do to names."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Self

import numpy as np

from pincom.arrays import Bools, Floats, Ints
from pincom.errors import InputError
from pincom.model.spellings import Spelling, spellings, unambiguous
from pincom.schemas.options import Collapse

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ENSEMBL_VERSION = re.compile(r"^(ENS[A-Z]*[GTP]\d{6,})\.\d+$", re.IGNORECASE)
_DATE_LIKE_GENE = re.compile(r"(sept?|septin|marchf?|marc|dec|oct|nov|apr|feb)(\d\d?)")
_DAY_FIRST = re.compile(r"(\d\d?)[-. ]+([a-z]{3})t?(?:[-. ]\d\d(?:\d\d)?)?")
_MONTH_FIRST = re.compile(r"([a-z]{3})-(\d\d)")
_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-(\d\d)(?:[ t]00:00:00)?")
_PUNCTUATION = re.compile(r"[\W_]")
_REWRITTEN = re.compile(r"[\w. ]+")
# A block is a source that a row may lack as a whole; a few absent features leave it whole.
_WHOLE_BLOCK = 0.9
_LETTER_CASE = "letter case (a sign of another species: `Cd3d` is mouse, `CD3D` human)"
# A second genome that fits this well, against the best, leaves the choice open.
_RIVAL_GENOME = 0.75


def list_some(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few of some names, for a message.

    >>> list_some("abc", most=2)
    "'a', 'b' and 1 more"
    """
    every = list(names)
    shown = ", ".join(repr(_shorten(str(name))) for name in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown


def repeated(names: Sequence[str]) -> list[str]:
    """The names that occur more than once, in order of first appearance."""
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]


def _shorten(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:38]}...{text[-38:]}"


def _without_version(name: str) -> str:
    return _ENSEMBL_VERSION.sub(r"\1", name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", _without_version(name.strip())).casefold()


def _as_r_writes(name: str) -> str:
    dotted = _PUNCTUATION.sub(".", _folded(name))
    return dotted if dotted[:1].isalpha() else f"x{dotted}"


def _date_written(name: str) -> str | None:
    text = _folded(name).removeprefix("x")
    if (found := _DAY_FIRST.fullmatch(text)) and found[2] in _MONTHS:
        return f"{int(found[1])}-{found[2]}"
    if (found := _MONTH_FIRST.fullmatch(text)) and found[1] in _MONTHS:
        return f"{int(found[2])}-{found[1]}"
    if found := _ISO_DATE.fullmatch(text):
        return f"{int(found[2])}-{_MONTHS[int(found[1]) - 1]}"
    return None


def _as_excel_writes(name: str) -> str | None:
    if gene := _DATE_LIKE_GENE.fullmatch(_folded(name)):
        return f"{int(gene[2])}-{gene[1][:3]}"
    return _date_written(name)


@dataclass(frozen=True)
class _Repair:
    """Two names are alike when their keys agree and one of them bears the damage."""

    cause: str
    key: Callable[[str], str | None]
    damaged: Callable[[str], object] = bool


_REPAIRS = (
    _Repair("an Ensembl version", _without_version),
    _Repair(_LETTER_CASE, _folded),
    _Repair("Excel's turning gene names into dates", _as_excel_writes, _date_written),
    _Repair(
        "punctuation (R's make.names turns hyphens into dots)", _as_r_writes, _REWRITTEN.fullmatch
    ),
)


@dataclass(frozen=True)
class NameMatch:
    """For each given name, the position of the wanted name that it stands for, or -1.

    `genomes` are those that fit equally well, which leaves every name unmatched.
    """

    places: list[int]
    repairs: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    ambiguous: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    genomes: tuple[str, ...] = ()

    @property
    def found(self) -> int:
        """How many of the wanted names were found."""
        return len(set(self.places) - {-1})

    def notes(self) -> list[str]:
        """One sentence for each kind of repair."""
        return [
            f"{len(pairs):,} name(s) were matched in spite of {cause}: "
            f"{list_some(f'{given} = {wanted}' for given, wanted in pairs)}."
            for cause, pairs in self.repairs.items()
        ]


def match_names(given: Sequence[str], wanted: Sequence[str]) -> NameMatch:
    """Match the names as they are written, or in the spelling of either list that fits best.

    >>> match_names(["2-Sep", "ALB", "HLA.A"], ["HLA-A", "SEPT2"]).places
    [1, -1, 0]
    >>> match_names(["mm10___Alb", "GRCh38_ALB"], ["ALB"]).places
    [-1, 0]
    """
    written = _match_each(given, wanted)
    if -1 not in written.places or written.found == len(wanted):
        return written
    tried = [(_fit(written), Spelling(given), Spelling(wanted), written)]
    for ours, theirs in list(product(spellings(given), spellings(wanted)))[1:]:
        if ours.cause and theirs.cause and (ours.alone or theirs.alone):
            continue
        names = unambiguous(theirs.names, wanted) if theirs.cause else wanted
        match = _match_each(ours.names, names)
        if match.found >= max(ours.least_share, theirs.least_share) * min(len(given), len(wanted)):
            tried.append((_fit(match), ours, theirs, match))
    fit, ours, theirs, best = max(tried, key=lambda one: one[0])
    if best is written:
        return written
    close = [one for one in tried if one[0] > _RIVAL_GENOME * fit]
    for genomes in ({one[1].genome for one in close}, {one[2].genome for one in close}):
        if len(genomes - {""}) > 1:
            return NameMatch([-1] * len(given), genomes=tuple(sorted(genomes - {""})))
    pairs = [(name, wanted[at]) for name, at in zip(given, best.places, strict=True) if at >= 0]
    respelled = {ours.cause or theirs.cause: [pair for pair in pairs if pair[0] != pair[1]]}
    return replace(best, repairs=respelled | best.repairs)


def _fit(match: NameMatch) -> float:
    """Another species' genes match in another letter case, and must not tie with the model's."""
    return match.found - min(len(match.repairs.get(_LETTER_CASE, ())), match.found) / 2


def number_repeats(given: Sequence[str], wanted: Sequence[str]) -> Sequence[str]:
    """Give repeated names the numbers by which `wanted` tells them apart, if it does.

    scanpy calls the second X `X-1`, and R calls it `X.1`.

    >>> number_repeats(["TBCE", "ALB", "TBCE"], ["TBCE", "TBCE.1"])
    ['TBCE', 'ALB', 'TBCE.1']
    """
    if not repeated(given):
        return given
    absent = {_as_r_writes(name): name for name in set(wanted).difference(given)}
    numbered = made_unique(given)
    known = {
        new: absent[key]
        for old, new in zip(given, numbered, strict=True)
        if new != old and (key := _as_r_writes(new)) in absent
    }
    return [known.get(name, name) for name in numbered] if known else given


def made_unique(names: Sequence[str]) -> list[str]:
    """With a number after each repeat of a name.

    >>> made_unique(["X", "", "X", ""])
    ['X', '', 'X-1', '']
    """
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{name}-{seen[name]}" if name and seen[name] else name)
        seen[name] += 1
    return unique


def _match_each(given: Sequence[str], wanted: Sequence[str]) -> NameMatch:
    """Match exactly first, then repair a name only where one wanted name is left that fits it."""
    position = {name: place for place, name in enumerate(wanted) if name}
    match = NameMatch([position.get(name, -1) for name in given])
    for repair in _REPAIRS:
        open_given = [at for at, place in enumerate(match.places) if place < 0 and given[at]]
        open_wanted = set(position.values()).difference(match.places)
        if not (open_given and open_wanted):
            break
        by_key = defaultdict(list)
        for place in sorted(open_wanted):
            if key := repair.key(wanted[place]):
                by_key[key].append(wanted[place])
        for at in open_given if by_key else ():
            name = given[at]
            alike = by_key.get(repair.key(name) or "", ())
            fits = [other for other in alike if repair.damaged(name) or repair.damaged(other)]
            if len(fits) == 1:
                match.places[at] = position[fits[0]]
                match.repairs.setdefault(repair.cause, []).append((name, fits[0]))
            elif fits:
                match.ambiguous.setdefault(name, (repair.cause, fits))
    return match


@dataclass(frozen=True)
class Alignment:
    """Column `takes[i]` of a file goes to feature `places[i]`; `places` is sorted."""

    takes: Ints
    places: Ints
    width: int
    collapse: Collapse | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, places: Sequence[int], width: int, collapse: Collapse | None = None) -> Self:
        """From the feature that each column goes to, with -1 for none."""
        every = np.asarray(places, dtype=np.intp)
        takes = np.flatnonzero(every >= 0)
        takes = takes[np.argsort(every[takes], kind="stable")]
        merges = bool((np.diff(every[takes]) == 0).any())
        return cls(takes, every[takes], width, collapse if merges else None)

    def covered(self) -> Bools:
        """Which features have a column."""
        covered = np.zeros(self.width, dtype=bool)
        covered[self.places] = True
        return covered

    def keeping_highest(self, means: Floats) -> Self:
        """Of the columns that share a feature, keep the one whose mean is highest."""
        order = np.lexsort((-np.nan_to_num(means[self.takes], nan=-np.inf), self.places))
        first = order[np.unique(self.places[order], return_index=True)[1]]
        return replace(self, takes=self.takes[first], places=self.places[first], collapse=None)

    def arrange(self, taken: Floats) -> Floats:
        """Turn the columns `takes` of some rows into the features, with NaN for absent ones."""
        places = self.places
        if self.collapse:
            places, starts = np.unique(places, return_index=True)
            present = ~np.isnan(taken)
            counts = np.add.reduceat(present, starts, axis=1, dtype=np.intp)
            sums = np.add.reduceat(np.where(present, taken, np.float64(0)), starts, axis=1)
            merged = sums / np.maximum(counts, 1) if self.collapse == "mean" else sums
            taken = np.where(counts > 0, merged, np.nan)
        if len(places) == self.width:
            return taken
        values = np.full((len(taken), self.width), np.nan, dtype=taken.dtype)
        values[:, places] = taken
        return values


def align(
    match: NameMatch, names: Sequence[str], features: Sequence[str], collapse: Collapse | None
) -> Alignment:
    """The alignment that a match of `names` to `features` gives, unless it leaves a doubt."""
    if match.genomes:
        raise InputError(
            f"The genes of the genomes {list_some(match.genomes)} fit equally well, and two "
            "genomes are never mixed. Keep the genes of one.",
            "ambiguous_feature",
        )
    for name, (cause, fits) in match.ambiguous.items():
        raise InputError(
            f"The feature {list_some([name])} fits several of the model's, {list_some(fits)}, "
            f"because of {cause}. Restore the original names.",
            "ambiguous_feature",
        )
    twice = repeated([features[place] for place in match.places if place >= 0])
    if twice and collapse is None:
        forms = {
            n
            for n, at in zip(names, match.places, strict=True)
            if at >= 0 and features[at] == twice[0]
        }
        written = f" (written {list_some(sorted(forms))})" if forms != {twice[0]} else ""
        raise duplicate_features(twice, written)
    return replace(Alignment.of(match.places, len(features), collapse), notes=tuple(match.notes()))


def duplicate_features(names: Sequence[str], detail: str = "") -> InputError:
    """The refusal of features that come more than once."""
    return InputError(
        f"Duplicate features: {list_some(names)} occur(s) more than once{detail}. Remove the "
        "extra ones, or say how to merge them with --collapse max-mean, mean or sum.",
        "duplicate_features",
    )


def enough_features(covered: Bools, blocks: Mapping[str, Ints]) -> bool:
    """Whether at least half of the features, or one whole block of them, are covered."""
    return 2 * int(np.count_nonzero(covered)) >= len(covered) or any(
        covered[columns].mean() >= _WHOLE_BLOCK for columns in blocks.values()
    )


def too_few_features(
    covered: Bools, names: Iterable[str], features: Sequence[str], row_names: Sequence[str] = ()
) -> InputError:
    """The refusal of data that shares too few features with the model.

    `row_names` are given where either side of a table may be the one of the features.
    """
    absent = [features[place] for place in np.flatnonzero(~covered).tolist()]
    known = set(features)
    unknown = [name for name in names if name not in known]
    found = len(features) - len(absent)
    has = list_some(unknown)
    if row_names:
        has = f"{list_some(row_names)} in its rows, and {has} in its columns"
    return InputError(
        f"Too little overlap: {found:,} of {len(features):,} features of the model are in the "
        f"data, and at least half are needed. The model also wants {list_some(absent)}"
        + (f"; the data has {has}" if unknown else "")
        + ". If these are other kinds of id (Ensembl, Entrez, probes, symbols), translate them "
        "with --id-map; otherwise train on the features that both have, or send a study of 50 "
        "rows or more, without --rows-alone.",
        "unknown_features" if unknown else "missing_features",
    )
