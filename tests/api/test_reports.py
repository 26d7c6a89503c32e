import json

import pytest

from pincom.schemas.evaluation import Evaluation
from tests.harness import tables


def is_inert_page(response):
    policy = response.raise_for_status().headers["content-security-policy"]
    return (
        response.headers["content-type"].startswith("text/html") and "default-src 'none'" in policy
    )


def test_a_versions_report_is_a_page_that_may_run_nothing(site):
    report = site.api.get("/v1/models/cells/report")
    assert is_inert_page(report)
    assert "cells@1" in report.text
    assert site.api.get("/v1/models/cells@1/report").text == report.text


@pytest.mark.parametrize(
    ("path", "options"),
    [("/v1/evaluations", {**tables.QUICK, "outer_folds": 2}), ("/v1/models/cells/evaluations", {})],
)
def test_an_evaluation_job_leaves_figures_and_a_report(site, path, options):
    job = site.api.submit(path, tables.table(90, seed=5, labelled=True), **options)
    evaluation = Evaluation.model_validate(json.loads(site.api.result(job)))
    assert next(m.accuracy for m in evaluation.methods if m.role == "pincom") > 0.7
    assert is_inert_page(site.api.get(f"/v1/jobs/{job}/report"))


def test_a_batch_has_no_report(site):
    assert site.api.get(f"/v1/jobs/{site.api.batch()}/report").json()["code"] == "no_result"
