import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pincom.datasets.labels import as_classes
from pincom.registry import feedback
from pincom.registry.feedback import CheckedBatch
from pincom.workflows.check import delivered, foreign_labels, with_rows


def batch(checked, correct, promised=0.9, version=1):
    return CheckedBatch("job", "cells", version, promised, checked, correct)


def test_batches_of_one_version_and_promise_are_pooled_with_a_wilson_interval():
    pooled, other = delivered([batch(60, 50), batch(40, 30), batch(10, 10, promised=0.95)])
    assert (pooled.batches, pooled.checked, pooled.delivered) == (2, 100, 0.8)
    # (0.8 + 1.96^2 / 200 -+ 1.96 * sqrt(0.16 / 100 + 1.96^2 / 40000)) / (1 + 1.96^2 / 100)
    assert pooled.interval == pytest.approx((0.7112, 0.8666), abs=1e-4)
    assert pooled.below_promise
    assert (other.promised, other.below_promise) == (0.95, False)


def test_a_shortfall_that_chance_explains_is_not_flagged():
    (few,) = delivered([batch(10, 8)])
    assert (few.delivered, few.below_promise) == (0.8, False)


def test_no_checked_call_gives_no_figure():
    (empty,) = delivered([batch(0, 0)])
    assert (empty.delivered, empty.interval, empty.below_promise) == (None, None, False)


def test_labels_that_are_no_class_of_the_model_are_named():
    assert foreign_labels(["T"], ["B", "T"]) == []
    assert "'t cell'" in foreign_labels(["T", "t cell"], ["B", "T"])[0]


def of_rows(verdicts):
    rows, right = (np.array([pair[k] for pair in verdicts], kind) for k, kind in enumerate("Q?"))
    return with_rows(batch(0, 0), rows, right)


@given(st.lists(st.dictionaries(st.integers(2**64 - 9, 2**64 - 1), st.booleans()), min_size=1))
def test_each_row_counts_once_with_its_latest_verdict(sent):
    latest = {row: right for verdicts in sent for row, right in verdicts.items()}
    (pooled,) = delivered([of_rows(verdicts.items()) for verdicts in sent])
    assert (pooled.checked, pooled.correct) == (len(latest), sum(latest.values()))


def test_copies_of_a_row_with_different_labels_are_one_wrong_call():
    counted = of_rows([(7, False), (7, True), (8, True), (8, True)])
    assert (counted.checked, counted.correct) == (2, 1)


def test_a_correction_stands_though_the_job_that_it_corrects_ends_later(deployment):
    deployment.add_model()
    correction, mistake = (CheckedBatch("job", "cells", 1, 0.9, 9, n, sent_at=n) for n in (9, 1))
    with deployment.registry.database.writing() as connection:
        feedback.record(connection, correction)
        feedback.record(connection, mistake)
        assert feedback.batches_of(connection, "cells") == [correction]


def test_a_label_is_respelt_only_where_exactly_one_class_fits():
    classes = ["Tcell", "CD4+", "nk", "NK", "1"]
    labels = ["tcell", "T cell", "Tcell ", "1.0", "CD4-", "Nk", "nk", ""]
    assert as_classes(labels, classes) == [*["Tcell"] * 3, "1", *labels[4:]]
