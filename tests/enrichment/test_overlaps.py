from fractions import Fraction
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from pincom.enrichment.overlaps import enrich, overlap_chances
from pincom.errors import InputError
from pincom.schemas.enrichment import EnrichOptions

GENES = [f"g{number}" for number in range(40)]
ANY_SIZE = EnrichOptions(min_set_size=1)
subsets = st.sets(st.sampled_from(GENES), min_size=1)


def exact_p(drawn, members, background):
    n, size = len(drawn), len(members)
    ways = (
        comb(size, k) * comb(background - size, n - k) for k in range(len(drawn & members), n + 1)
    )
    return Fraction(sum(ways), comb(background, n))


@given(subsets, st.lists(subsets, min_size=1, max_size=8))
def test_p_and_fdr_match_exact_counting_and_the_step_up_rule(drawn, sets):
    p = [exact_p(drawn, members, 40) for members in sets]
    ranked = list(enumerate(sorted(p), 1))
    found = enrich({"c": drawn}, GENES, {str(at): s for at, s in enumerate(sets)}, (), ANY_SIZE)
    assert len(found.overlaps) == sum(bool(drawn & members) for members in sets)
    for one in found.overlaps:
        own = p[int(one.gene_set)]
        fdr = min(value * len(p) / rank for rank, value in ranked if value >= own)
        assert (one.p_value, one.fdr) == pytest.approx((float(own), float(fdr)), rel=1e-9)
        assert one.genes == sorted(drawn & sets[int(one.gene_set)])


@pytest.mark.parametrize("overlap", [1, 12, 150])
def test_tiny_p_values_keep_their_digits_in_a_whole_genome(overlap):
    (found,) = overlap_chances(np.array([overlap]), np.array([400]), 300, 20_000)
    assert found == pytest.approx(hypergeom.sf(overlap - 1, 20_000, 400, 300), rel=1e-8, abs=0)


def test_training_and_unscored_genes_count_nowhere():
    sets = {"s": [*GENES[:12], "unscored"]}
    found = enrich({"c": [*GENES[:8], "g30"]}, GENES, sets, training=[*GENES[:5], "elsewhere"])
    (one,) = found.overlaps
    assert (one.overlap, one.class_size, one.set_size, one.background) == (3, 4, 7, 35)
    assert one.fold_enrichment == pytest.approx(3.75)
    assert found.training_genes_left_out == 5


def test_sets_are_chosen_by_their_size_in_the_background_and_results_by_fdr():
    sets = {"small": GENES[:4], "fits": GENES[:6], "weak": GENES[3:23], "large": GENES[:30]}
    found = enrich({"c": GENES[:4]}, GENES, sets, (), EnrichOptions(max_set_size=20, max_fdr=0.05))
    assert (found.sets_tested, [one.gene_set for one in found.overlaps]) == (2, ["fits"])


@pytest.mark.parametrize(("training", "code"), [(GENES, "no_background"), (GENES[:9], "no_sets")])
def test_nothing_left_to_test_is_refused(training, code):
    with pytest.raises(InputError) as refusal:
        enrich({"c": GENES}, GENES, {"s": GENES[:10]}, training)
    assert refusal.value.code == code
