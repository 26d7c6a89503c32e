"""Results as text for a terminal."""

from textwrap import fill

from pincom.report import study_tables, tables
from pincom.report.table import percent, printable
from pincom.schemas.card import rounded_down
from pincom.schemas.evaluation import Evaluation
from pincom.schemas.method_study import MethodStudy

_WIDTH = 100


def headline(evaluation: Evaluation) -> str:
    calls = evaluation.accepted
    outcome = "no call was accepted"
    if calls.precision is not None:
        outcome = (
            f"{calls.accepted / evaluation.rows:.1%} of the rows were accepted, and "
            f"{calls.precision:.1%} of those calls were right"
        )
    return (
        f"PINCom named the right class for {evaluation.accuracy:.1%} of the rows. Asked for a "
        f"precision of {percent(calls.asked)}, {outcome}. The highest precision that the model can "
        f"promise is {percent(rounded_down(evaluation.reachable_precision))}. Measured on "
        f"{evaluation.basis}."
    )


def describe_evaluation(evaluation: Evaluation) -> str:
    shown = [
        tables.promise(evaluation),
        tables.recalls(evaluation),
        tables.recalls_by_pic(evaluation),
        tables.contributions(evaluation),
        tables.classes(evaluation),
        tables.cohorts(evaluation),
    ]
    if evaluation.unlabelled is not None:
        shown.append(tables.estimates(evaluation.unlabelled, brief=True))
    return "\n\n".join([_wrapped(headline(evaluation)), *(one.text() for one in shown if one.rows)])


def describe_study(study: MethodStudy) -> str:
    shown = [
        study_tables.methods(study),
        study_tables.times(study),
        study_tables.learning_curves(study),
    ]
    return "\n\n".join(
        [
            _wrapped(f"Measured on {study.basis}."),
            *(one.text() for one in shown + study_tables.experiments(study)),
            *(_wrapped(f"{question} {answer}") for question, answer in study.answers.items()),
        ]
    )


def _wrapped(text: str) -> str:
    return fill(printable(text), _WIDTH, break_on_hyphens=False)
