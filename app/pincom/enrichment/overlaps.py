"""Over-representation of gene sets among each class's accepted genes."""

import math
from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np

from pincom.arrays import Floats, Ints
from pincom.errors import InputError
from pincom.schemas.enrichment import Enrichment, EnrichOptions, Overlap


def enrich(
    accepted: Mapping[str, Collection[str]],
    scored: Collection[str],
    gene_sets: Mapping[str, Collection[str]],
    training: Collection[str] = (),
    options: EnrichOptions | None = None,
    descriptions: Mapping[str, str] | None = None,
) -> Enrichment:
    """Test each class's genes against each set, with the scored genes as background.

    Training genes leave the classes, the sets and the background alike: the model was told their
    function, so finding it again shows nothing.

    Examples
    --------
    >>> genes = list("abcdefghij")
    >>> found = enrich({"ribosome": genes[:3]}, genes, {"translation": genes[:5]})
    >>> round(found.overlaps[0].p_value, 4)  # 5/10 * 4/9 * 3/8
    0.0833
    """
    options, background = options or EnrichOptions(), set(scored).difference(training)
    if not background:
        raise InputError(
            "No scored gene is left once the training genes are taken out. Predict genes that "
            "had no label in training.",
            "no_background",
        )
    present = {name: background.intersection(genes) for name, genes in gene_sets.items()}
    sets = {
        name: genes
        for name, genes in present.items()
        if options.min_set_size <= len(genes) <= options.max_set_size
    }
    if not sets:
        raise InputError(
            f"No set has {options.min_set_size} to {options.max_set_size} of the "
            f"{len(background):,} background genes; the most is "
            f"{max(map(len, present.values()), default=0)}. Use other sets than those that "
            "labelled the training genes, or change --min-set-size or --max-set-size.",
            "no_sets",
        )
    overlaps = [
        overlap
        for name in sorted(accepted)
        for overlap in _test(
            name, background.intersection(accepted[name]), sets, len(background), descriptions or {}
        )
        if overlap.fdr <= options.max_fdr
    ]
    return Enrichment(
        background=len(background),
        training_genes_left_out=len(set(scored)) - len(background),
        sets_tested=len(sets),
        overlaps=overlaps,
    )


def _test(
    name: str,
    genes: set[str],
    sets: Mapping[str, set[str]],
    background: int,
    descriptions: Mapping[str, str],
) -> list[Overlap]:
    titles, shared = list(sets), [genes & members for members in sets.values()]
    counts, sizes = np.array(list(map(len, shared))), np.array(list(map(len, sets.values())))
    # Sets without an overlap were tested too, so they count in the correction.
    p_values, met = np.ones(len(sets)), counts > 0
    p_values[met] = overlap_chances(counts[met], sizes[met], len(genes), background)
    rates = discovery_rates(p_values)
    return [
        Overlap(
            predicted_class=name,
            gene_set=titles[at],
            description=descriptions.get(titles[at], ""),
            overlap=counts[at],
            class_size=len(genes),
            set_size=sizes[at],
            background=background,
            fold_enrichment=counts[at] * background / (len(genes) * sizes[at]),
            p_value=p_values[at],
            fdr=rates[at],
            genes=sorted(shared[at]),
        )
        for at in np.argsort(p_values, kind="stable")
        if met[at]
    ]


def overlap_chances(overlaps: Ints, sizes: Ints, drawn: int, background: int) -> Floats:
    """For sets of these `sizes`, the chance that `drawn` random genes overlap at least as much.

    >>> overlap_chances(np.array([3, 3]), np.array([5, 10]), 3, 10).round(4)
    array([0.0833, 1.    ])
    """
    factorials = _log_factorials(background)

    def log_ways(among: int, chosen: Ints | int) -> Floats:
        return np.asarray(factorials[among] - factorials[chosen] - factorials[among - chosen])

    chances = np.empty(len(sizes))
    for size in set(sizes.tolist()):
        least = max(0, size + drawn - background)
        possible = np.arange(least, min(size, drawn) + 1)
        ways = log_ways(size, possible) + log_ways(background - size, drawn - possible)
        # Summed from the far end, so that a tiny tail keeps its digits.
        tails = np.exp(ways - ways.max())[::-1].cumsum()[::-1]
        own = sizes == size
        chances[own] = tails[overlaps[own] - least] / tails[0]
    return chances


@lru_cache(maxsize=1)
def _log_factorials(most: int) -> Floats:
    return np.array(list(map(math.lgamma, range(1, most + 2))))


def discovery_rates(p_values: Floats) -> Floats:
    """The false discovery rate of each test, by Benjamini and Hochberg.

    >>> discovery_rates(np.array([0.04, 0.01, 0.03]))
    array([0.04, 0.03, 0.04])
    """
    falling = np.argsort(-p_values)
    ranks = np.arange(len(falling), 0, -1)
    rates = np.empty(len(falling))
    rates[falling] = np.minimum.accumulate(p_values[falling] * (len(falling) / ranks))
    return rates
