"""Ko and Windle's vowel study: `python -m benchmarks.vowel FOLDER`.

FOLDER holds vowel_train.csv and vowel_test.csv, each with the columns id, label and group (the
speaker). The test speakers are only ever predicted.
"""

import argparse
from pathlib import Path

import numpy as np

from pincom import PINComClassifier
from pincom.datasets.files import InputFiles
from pincom.datasets.labelled import Dataset, read_labelled
from pincom.evaluation.predictions import from_test_rows
from pincom.evaluation.summary import PRECISIONS, compare_methods
from pincom.schemas.evaluation import MethodResult
from pincom.schemas.options import LabelOptions

MEMBERS = ("nn", "rf", "mars", "svm", "knn")
PAPER = dict(zip(MEMBERS, (53, 59, 49, 59, 58), strict=True))
PAPER |= {"Vote": 63, "Stack 1": 57, "Stack 2": 62, "PINCom": 66}
SHOWN = [PRECISIONS.index(precision) for precision in (0.7, 0.8, 0.9)]


def run(train: Dataset, test: Dataset, by_speaker: bool, seed: int) -> list[MethodResult]:
    # With one speaker to a fold, a second round would only repeat the same folds.
    model = PINComClassifier(MEMBERS, folds=10, repeats=1 if by_speaker else 3, random_state=seed)
    # A group for each row turns off the search for clusters, which leaves the paper's folds.
    model.fit(train.values, train.labels, train.groups if by_speaker else train.ids)
    scorer = model.scorer_
    scores, probabilities = scorer.score(test.values), scorer.member_probabilities(test.values)
    found = from_test_rows(scorer, model.held_out_, scores, probabilities, test.labels)
    return compare_methods(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    train, test = (
        read_labelled(InputFiles(arguments.folder / f"vowel_{part}.csv"), LabelOptions())
        for part in ("train", "test")
    )
    for title, by_speaker in (("Random folds, as in the paper", False), ("Folds by speaker", True)):
        runs = [run(train, test, by_speaker, seed) for seed in range(arguments.seeds)]
        print(f"\n{title}; % of the test rows, over {arguments.seeds} seeds\n")
        print("| Method | Paper | Mean | SD | Range | Recall at 0.7 | at 0.8 | at 0.9 |")
        print("| --- " * 8 + "|")
        for results in zip(*runs, strict=True):
            name, right = results[0].name, 100 * np.array([one.accuracy for one in results])
            recalls = 100 * np.mean([one.recalls for one in results], axis=0)[SHOWN]
            print(
                f"| {name} | {PAPER.get(name, '-')} | {right.mean():.1f} | {right.std(ddof=1):.1f} "
                f"| {right.min():.1f} to {right.max():.1f} | "
                + " | ".join(f"{recall:.1f}" for recall in recalls)
                + " |"
            )


if __name__ == "__main__":
    main()
