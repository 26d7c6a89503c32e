"""Ko and Windle's gene-function study: `python -m benchmarks.nci60 FOLDER`.

FOLDER holds nci60_reactome21_367.csv.gz, nci60_reactome21_367_withheld.csv and reactome.gmt. An
interrupted run resumes.
"""

import argparse
from pathlib import Path

import numpy as np

from pincom.datasets.files import InputFiles
from pincom.datasets.gene_sets import read_gene_sets
from pincom.datasets.labelled import Dataset
from pincom.datasets.labels import read_label_table
from pincom.enrichment.overlaps import enrich
from pincom.fit.held_out import HeldOut
from pincom.model.scorer import Scorer
from pincom.progress import silent
from pincom.report import tables
from pincom.report.page import render_report
from pincom.schemas.enrichment import Enrichment
from pincom.schemas.evaluation import EvaluateOptions, Evaluation
from pincom.settings import load_settings
from pincom.training.evaluating import evaluate_with_model

PAPER = {"PINCom": 29.8, "Vote": 29.7, "Stack 2": 26.7, "Stack 1": 22.1}
PIC_CUTOFFS = (0.5, 0.7, 0.9, 1.0)
ENRICHED_PIC = 0.7


def print_margins(evaluation: Evaluation, found: HeldOut) -> None:
    """PINCom's lead over each rival, with a standard error over genes."""
    rivals = np.vstack((found.scores.member_classes, vars(found)["comparator_classes"]))
    genes = np.unique(found.rows, return_inverse=True)[1]
    print(f"| Method | Paper | Right, % | PINCom's lead, points | SE |\n{'| --- ' * 5}|")
    everyone = np.vstack((found.scores.predicted, rivals))
    for method, classes in zip(evaluation.methods, everyone, strict=True):
        lead = np.bincount(genes, found.correct * 1.0 - (classes == found.truth))
        lead *= 100 / np.bincount(genes)
        print(
            f"| {method.name} | {PAPER.get(method.name, '-')} | {100 * method.accuracy:.1f} | "
            f"{lead.mean():+.1f} | {lead.std(ddof=1) / len(lead) ** 0.5:.1f} |"
        )


def unlabelled_genes(scorer: Scorer, dataset: Dataset, folder: Path) -> Enrichment:
    """Check PIC against the labels that were withheld, and enrich the genes that it selects."""
    sheet = InputFiles(folder / "nci60_reactome21_367_withheld.csv")
    withheld = read_label_table(sheet, dataset.ids)
    ids, scores = np.array(dataset.ids), scorer.score(dataset.values)
    classes, new = np.array(scorer.classes)[scores.predicted], np.array(dataset.labels) == ""
    truth = np.array([withheld.get(gene, "") for gene in dataset.ids])
    print("\n| PIC from | Unlabelled genes called | With a withheld label | Right among those |")
    print("| --- " * 4 + "|")
    for cutoff in PIC_CUTOFFS:
        called = new & (scores.pic >= cutoff)
        known = called & (truth != "")
        print(f"| {cutoff} | {called.sum()} | {known.sum()} | {(classes == truth)[known].sum()} |")
    accepted = {name: ids[(classes == name) & (scores.pic >= ENRICHED_PIC)] for name in classes}
    sets = read_gene_sets(folder / "reactome.gmt").among(dataset.ids)
    lists = {name: genes.tolist() for name, genes in accepted.items()}
    return enrich(lists, dataset.ids, sets, ids[~new].tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--paper-repeats", action="store_true", help="About three hours of a core.")
    parser.add_argument("--report", type=Path, help="Also write the figures to this HTML file.")
    arguments = parser.parse_args()
    options = EvaluateOptions(preset="paper", precision=0.7, outer_repeats=5, repeats=2)
    if arguments.paper_repeats:
        options = EvaluateOptions(preset="paper", precision=0.7, paper_repeats=True)
    files = InputFiles(arguments.folder / "nci60_reactome21_367.csv.gz")
    checkpoints = load_settings().home / "evaluations"
    evaluation, content = evaluate_with_model(files, options, silent, checkpoints)
    print(f"Measured on {evaluation.basis}.\n")
    print_margins(evaluation, content.held_out)
    enrichment = unlabelled_genes(content.scorer, content.dataset, arguments.folder)
    shown = (tables.recalls, tables.recalls_by_pic, tables.contributions, tables.promise)
    for table in (*(make(evaluation) for make in shown), tables.overlaps(enrichment, most=1)):
        print(f"\n{table.text()}")
    if arguments.report:
        page = render_report("NCI60", evaluation, enrichment=enrichment)
        arguments.report.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
