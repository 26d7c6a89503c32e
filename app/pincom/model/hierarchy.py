"""Terms and their parents: FunCat, the Gene Ontology, the Cell Ontology, or a user's own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Self

import numpy as np

from pincom.arrays import Ints
from pincom.errors import InputError

_SHOWN_STEPS = 8


@dataclass(frozen=True)
class Hierarchy:
    """A graph without cycles, in which a term may have several parents.

    Attributes
    ----------
    parents : dict
        Every term, after all its ancestors.
    titles : dict
        Of the terms that have one.
    aliases : dict
        Former ids, and the term that each stands for now.
    dotted : bool
        Whether a term's code names its parent, as FunCat's 01.03 names 01.

    Examples
    --------
    >>> tree = Hierarchy.of([("cell", "T"), ("T", "CD4"), ("T", "CD8")])
    >>> sorted(tree.with_ancestors(["CD4"])), tree.depths(["CD4", "T"]).tolist()
    (['CD4', 'T', 'cell'], [2, 1])
    """

    parents: dict[str, list[str]]
    titles: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    dotted: bool = False

    @classmethod
    def of(
        cls,
        links: Iterable[tuple[str, str]],
        titles: Mapping[str, str] | None = None,
        aliases: Mapping[str, str] | None = None,
    ) -> Self:
        """From (parent, child) pairs. A term with an empty parent is at the top."""
        parents: dict[str, dict[str, None]] = {}
        for parent, child in links:
            parents.setdefault(child or parent, {}).update(
                {parent: None} if parent and child else {}
            )
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            steps = [repr(term[:80]) for term in error.args[1]]
            path = " > ".join(steps[:_SHOWN_STEPS] + ["..."] * (len(steps) > _SHOWN_STEPS))
            raise InputError(
                f"The hierarchy has a cycle, so a term is its own ancestor: {path}. Remove one "
                "of these links.",
                "cyclic_hierarchy",
            ) from None
        ordered = {term: list(parents.get(term, ())) for term in order}
        return cls(ordered, dict(titles or {}), dict(aliases or {}))

    @classmethod
    def of_codes(cls, codes: Iterable[str], titles: Mapping[str, str]) -> Self:
        links = [
            (".".join(parts[: depth - 1]), ".".join(parts[:depth]))
            for parts in (code.split(".") for code in codes)
            for depth in range(1, len(parts) + 1)
        ]
        return replace(cls.of(links, titles), dotted=True)

    def including(self, names: Iterable[str]) -> Self:
        """A dotted hierarchy has a place for any code of digits, listed or not."""
        codes = [name for name in names if name.replace(".", "").isdecimal()]
        return self.of_codes([*self.parents, *codes], self.titles) if self.dotted else self

    def term(self, name: str) -> str | None:
        """The term that has this id, former id or title."""
        return name if name in self.parents else self._other_names.get(name)

    def with_ancestors(self, terms: Iterable[str]) -> set[str]:
        found, waiting = set[str](), list(terms)
        while waiting:
            if (term := waiting.pop()) not in found:
                found.add(term)
                waiting += self.parents.get(term, ())
        return found

    def renamed(self, names: Mapping[str, str]) -> Self:
        """With other names for some terms. Their ids go on finding them."""

        def new(term: str) -> str:
            return names.get(term, term)

        return type(self)(
            {new(term): list(map(new, above)) for term, above in self.parents.items()},
            {new(term): title for term, title in self.titles.items()},
            {alias: new(term) for alias, term in self.aliases.items()} | dict(names),
            self.dotted,
        )

    def links(self, classes: Sequence[str]) -> Ints:
        """Of shape (links, 2): the places of each class's nearest ancestors, and its own.

        Terms that are no class are passed through. A class's links come before its children's.
        """
        place = {name: at for at, name in enumerate(classes)}
        nearest: dict[str, set[int]] = {}
        found: list[tuple[int, int]] = []
        for term, parents in self.parents.items():
            nearest[term] = set().union(*map(nearest.__getitem__, parents))
            if term in place:
                found += [(above, place[term]) for above in sorted(nearest[term])]
                nearest[term] = {place[term]}
        return np.array(found, np.int64).reshape(-1, 2)

    def depths(self, classes: Sequence[str]) -> Ints:
        """1 for a class with no other above it, and else one more than its deepest parent's."""
        depths = np.ones(len(classes), np.int64)
        for parent, child in self.links(classes).tolist():
            depths[child] = max(depths[child], depths[parent] + 1)
        return depths

    @cached_property
    def _other_names(self) -> dict[str, str]:
        by_title: dict[str, list[str]] = {}
        for term, title in self.titles.items():
            by_title.setdefault(title, []).append(term)
        return {title: one[0] for title, one in by_title.items() if len(one) == 1} | self.aliases
