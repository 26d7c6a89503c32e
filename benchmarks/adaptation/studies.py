"""The studies and the suites of pairs, from `studies` and `data` in the shared folder."""

import json
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd

from pincom.arrays import Floats, Ints, dense

SHARED = Path("../shared")
HELD_ASIDE = (1, 5, 8, 11, 13, 15, 19)  # places in pairs.json, chosen before any experiment

type Pair = tuple[Study, Study]


@dataclass(frozen=True)
class Study:
    name: str
    values: Any
    genes: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None

    def take(self, rows: Ints, tag: str) -> Study:
        groups = None if self.groups is None else self.groups[rows]
        return Study(
            f"{self.name}[{tag}]", self.values[rows], self.genes, self.labels[rows], groups
        )

    def half(self, side: int, seed: int = 0) -> Study:
        order = np.random.default_rng(seed).permutation(len(self.labels))
        order = order[np.argsort(self.labels[order], kind="stable")]
        return self.take(np.sort(order[side::2]), f"half{side}.{seed}")

    def some(self, count: int, seed: int = 0) -> Study:
        rows = np.random.default_rng(seed).permutation(len(self.labels))[:count]
        return self.take(np.sort(rows), f"n{count}.{seed}")

    def only(self, *labels: str) -> Study:
        return self.take(
            np.flatnonzero(np.isin(self.labels, labels)), "only " + ",".join(labels)[:24]
        )

    def without(self, *labels: str) -> Study:
        return self.take(np.flatnonzero(~np.isin(self.labels, labels)), "no " + ",".join(labels))

    def blank(self, share: float) -> Study:
        kept = np.random.default_rng(0).random(len(self.genes)) >= share
        return replace(
            self,
            name=f"{self.name}[blank{share}]",
            values=self.values[:, kept],
            genes=self.genes[kept],
        )


@cache
def rules() -> dict[str, Any]:
    return json.loads((SHARED / "studies/pairs.json").read_text())


@cache
def load(name: str) -> Study:
    """The labelled rows, in the vocabulary that all studies share."""
    path = next(p for folder in ("studies", "data") for p in (SHARED / folder).glob(f"{name}.*"))
    if path.suffix == ".h5ad":
        cells = anndata.read_h5ad(path)
        values, genes, obs = cells.X.tocsr().astype("float32"), cells.var_names, cells.obs
    else:
        table = pd.read_csv(path, index_col="id", dtype={"id": str, "group": str, "label": str})
        obs = table[table.columns.intersection(["label", "group"])]
        table = table.drop(columns=obs.columns)
        values, genes = table.to_numpy("float32"), table.columns
    labels = obs["label"].astype(str).replace(rules()["merge"])
    kept = np.flatnonzero(obs["label"].notna() & ~labels.isin(rules()["drop"]))
    groups = np.array(obs["group"].tolist(), str)[kept] if "group" in obs else None
    names = np.array(labels.tolist(), str)[kept]
    return Study(name, values[kept], np.array(list(genes), str), names, groups)


def named(text: str) -> list[Pair]:
    return [(load(first), load(second)) for first, second in (p.split(">") for p in text.split())]


def in_order_of(reference: Study, query: Study) -> Floats:
    """The query's rows in the model's feature order, NaN where a gene is absent."""
    place = {gene: j for j, gene in enumerate(query.genes)}
    source = np.array([place.get(gene, -1) for gene in reference.genes])
    values = query.values[:, np.maximum(source, 0)]
    values = np.ascontiguousarray(dense(values))
    values[:, source < 0] = np.nan
    return values


def cases(suite: str) -> list[Pair]:
    """Pairs of studies: train on the first, predict the second."""
    pairs, pbmc = rules()["pairs"], load("pbmc68k_reduced")
    match suite:
        case "design" | "held":
            wanted = suite == "held"
            return [tuple(map(load, p)) for i, p in enumerate(pairs) if (i in HELD_ASIDE) == wanted]
        case "extra":
            return named("""
                pancreas_wang>pancreas_xin pancreas_wang>pancreas_lawlor
                pancreas_enge>pancreas_lawlor pancreas_lawlor>pancreas_wang
                pancreas_xin>pancreas_lawlor pancreas_enge>pancreas_xin
                pbmc_10x_3p_v1>pbmc_10x_3p_v2 pbmc_3k>pbmc_10x_5p
                pbmc_ifnb_stimulated>pbmc_10x_3p_v2 pbmc_kang_stimulated>pbmc_ifnb_control
                pbmc_10x_5p>pbmc_kang_stimulated pbmc_10x_3p_v2>pbmc_ifnb_control
                pbmc_ifnb_control>pbmc_10x_5p cellbench_3lines_dropseq>cellbench_3lines_celseq2
                aml_kohlmann>aml_balgobind aml_balgobind>aml_kohlmann
                breast_er_vdx>breast_er_expo
                pancreas_lawlor>pancreas_enge pancreas_wang>pancreas_enge pbmc_10x_3p_v1>pbmc_3k
                pbmc_zheng_facs>pbmc_10x_5p pbmc_kang_control>pbmc_10x_3p_v2
                pbmc_10x_5p>pbmc_zheng_facs pbmc_kang_stimulated>pbmc_3k
                pbmc_ifnb_stimulated>pbmc_ifnb_control pbmc_3k>pbmc_10x_3p_v1
                cellbench_3lines_celseq2>cellbench_3lines_dropseq aml_balgobind>aml_verhaak
                aml_kohlmann>aml_verhaak breast_er_nki>breast_er_expo
                breast_er_vdx>breast_er_nki
            """)
        case "fresh":  # seen by no fit, and by no choice of design
            return named("""
                pbmc_10x_3p_v1>pbmc_10x_5p pbmc_10x_3p_v2>pbmc_10x_3p_v1 pbmc_10x_5p>pbmc_3k
                pbmc_10x_5p>pbmc_10x_3p_v2 pbmc_3k>pbmc_10x_3p_v2 pbmc_3k>pbmc_kang_control
                pbmc_3k>pbmc_kang_stimulated pbmc_ifnb_control>pbmc_3k pbmc_ifnb_stimulated>pbmc_3k
                pbmc_ifnb_control>pbmc_zheng_facs pbmc_kang_control>pbmc_10x_5p
                pbmc_kang_control>pbmc_kang_stimulated pbmc_zheng_facs>pbmc_10x_3p_v2
                pbmc_zheng_facs>pbmc_ifnb_control pbmc_10x_3p_v2>pbmc_zheng_facs
                pbmc_10x_3p_v2>pbmc_ifnb_stimulated
                cellbench_5lines_celseq2>cellbench_3lines_celseq2
            """)
        case "pbmc68k":
            t_cells = [
                label for label in np.unique(pbmc.labels) if label.startswith(("CD4+", "CD8+"))
            ]
            found = []
            for seed, side in product(range(3), (0, 1)):
                train, test = pbmc.half(side, seed), pbmc.half(1 - side, seed)
                left_out = ("Dendritic", "CD14+ Monocyte", "CD19+ B", "CD56+ NK")
                found += [(train.without(label), test) for label in left_out]
                found += [(train, test.only(*t_cells)), (train, test)]
            return found
        case "halves":
            names = """
                brown_selected eisen_cho9 eisen_funcat6 nci60_reactome21 nci60_reactome21_367
                pbmc68k_reduced nakayama_sarcoma tcga_breast_train vowel_train letter satellite
                shuttle pancreas_xin pancreas_wang pancreas_enge pbmc_10x_5p pbmc_ifnb_control
                breast_er_expo ovarian_15cohorts cellbench_5lines_celseq2
            """
            studies = [load(name) for name in names.split()]
            studies = [s.some(6000) if len(s.labels) > 6000 else s for s in studies]
            return [(s.half(0), s.half(1)) for s in studies]
        case "other":
            ovarian = load("ovarian_15cohorts")
            twins = [("GSE20565", "GSE26193"), ("GSE17260", "GSE32062")]
            found = named("""
                khan_train>khan_test golub_train>golub_test tcga_breast_train>tcga_breast_test
                vowel_train>vowel_test
            """)
            for cohort, size in zip(*np.unique(ovarian.groups, return_counts=True), strict=True):
                out = next((pair for pair in twins if cohort in pair), [cohort])
                if size >= 50:
                    train = ovarian.take(
                        np.flatnonzero(~np.isin(ovarian.groups, out)), f"no {cohort}"
                    )
                    found.append(
                        (train, ovarian.take(np.flatnonzero(ovarian.groups == cohort), cohort))
                    )
            return found
        case "one":
            found = []
            for train, test in cases("design"):
                labels, sizes = np.unique(test.labels, return_counts=True)
                large = [
                    labels[k]
                    for k in np.argsort(-sizes)
                    if sizes[k] >= 38 and labels[k] in train.labels
                ]
                found += [(train, test.only(label)) for label in large[:2]]
            return found
        case "fifty":
            return [
                (train, test.some(50, seed)) for train, test in cases("design") for seed in (0, 1)
            ]
    raise ValueError(suite)
