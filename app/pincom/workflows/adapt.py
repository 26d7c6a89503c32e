"""Adapt: read a cohort, learn how it differs from training, and keep that in a new version."""

from dataclasses import replace

from pincom.adaptation.cohort import Cohort
from pincom.adaptation.difference import LEAST_FEATURES, LEAST_ROWS, can_adapt
from pincom.arrays import column_means
from pincom.artifacts.artifact import Artifact
from pincom.artifacts.content import VersionContent
from pincom.datasets.files import InputFiles
from pincom.errors import InputError
from pincom.progress import Progress, silent
from pincom.schemas.options import BatchOptions, ReadOptions
from pincom.schemas.pairs import NOT_ADAPTED
from pincom.workflows.predict import Predictor


def adapt_version(
    artifact: Artifact, files: InputFiles, options: ReadOptions, progress: Progress = silent
) -> VersionContent:
    """The version as it is, with its adaptation to `files.table` in place of any earlier one."""
    artifact.refuse_pairs(NOT_ADAPTED)
    predictor = Predictor.load(artifact, with_cohort=False)
    scorer = predictor.scorer
    if not can_adapt(scorer):
        raise InputError(
            f"Adapting needs a model of at least {LEAST_FEATURES} features in one block, and this "
            f"has {len(scorer.features):,} in {max(len(scorer.blocks), 1)}. Train on labelled rows "
            "of the new study, or predict its whole cohort with --align-cohort.",
            "cannot_adapt",
        )
    progress("Adapting", 0, 0)
    reading = options.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
    prediction = predictor.of_file(files, BatchOptions(**reading))
    rows = sum(len(table.ids) for table in prediction.tables(progress=progress))
    if prediction.sample is None:
        raise InputError(
            f"Adapting needs a cohort of at least {LEAST_ROWS} rows, and this has {rows:,}: in so "
            "few, a shift cannot be told from their classes. Add rows; they need no labels.",
            "cohort_too_small",
        )
    studies = prediction.adapted.studies if prediction.adapted else []
    if len(studies) > 1:
        raise InputError(
            f"The cohort holds {len(studies)} studies, as the groups {studies[0].groups[0]!r} and "
            f"{studies[1].groups[0]!r} differ, and a model keeps one. Adapt to each apart.",
            "several_studies",
        )
    content = artifact.content()
    cohort, example = None, content.example
    if studies and (adaptation := studies[0].adaptation):
        studies[0].stored = True
        found, notes = adaptation.description, prediction.study_notes()
        if found.too_little_shared or found.unrecognised:
            raise InputError(f"No model was saved. {notes[-1]}", "cannot_adapt")
        cohort = Cohort.of(adaptation, prediction.sample, scorer.score)
        example = column_means(prediction.sample)
    else:
        notes = ["It does not differ from the training data, so the model answers as before."]
    first = f"Adapted to a cohort of {rows:,} rows. The accuracies are those of training."
    card = content.card.model_copy(update={"adaptation": [first, *notes]})
    return replace(content, card=card, example=example, cohort=cohort)
