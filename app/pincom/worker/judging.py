"""The task that judges a model or a way of training, and draws its report."""

from pincom.cluster import connect
from pincom.prediction.assessing import assess_model
from pincom.report.page import render_report
from pincom.schemas.evaluation import EvaluateOptions
from pincom.schemas.jobs import REPORT_FILE, JobOutcome
from pincom.training.evaluating import evaluate_files
from pincom.worker.outcome import Done
from pincom.worker.task import Task, described


def evaluation_task(task: Task) -> Done:
    options = EvaluateOptions.model_validate(task.options)
    if task.job.model is None:
        title = task.job.parameters["files"]["file"]
        # The folder lasts as long as the job, so an attempt resumes the one before it.
        checkpoints = task.registry.store.scratch_root
        with connect(task.settings):
            evaluation = evaluate_files(task.files(), options, task.progress, checkpoints)
    else:
        version = task.version()
        title, artifact = str(version), task.registry.artifact(version)
        evaluation = assess_model(artifact, task.files(), options, task.progress)
    with task.output() as folder:
        file = folder / "evaluation.json"
        file.write_bytes(evaluation.model_dump_json().encode())
        (folder / REPORT_FILE).write_bytes(render_report(title, evaluation).encode())
        result = described(file, "application/json")
    return Done(JobOutcome(warnings=evaluation.notes, result=result))
