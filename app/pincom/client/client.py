"""The server's routes as methods that take and give pandas objects."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from urllib.parse import quote

import pandas as pd
from pydantic import BaseModel, ValidationError

from pincom import outputs
from pincom.client.connection import Connection, job_path
from pincom.client.uploads import existing, gene_files, label_file, labelled_files, labels_by_id
from pincom.errors import InputError
from pincom.schemas.checks import BatchList, Comparison, DeliveredPrecision, LabelledBatch
from pincom.schemas.inspection import Inspection
from pincom.schemas.jobs import JobStatus
from pincom.schemas.models import ModelDetails, ModelList, ModelSummary, split_reference
from pincom.schemas.options import AdaptationRequest, BatchOptions, LabelOptions, TrainOptions
from pincom.schemas.pairs import Candidate


class Client:
    """A pincom server.

    What the server refuses is raised as a `pincom.errors.PincomError` with its message and code.

    Parameters
    ----------
    url : str, default="http://127.0.0.1:8000"
    key : str, optional
        For a server that needs one.
    progress : bool, default=True
        Whether uploads and jobs draw a bar on standard error.
    timeout : float, default=300
        Seconds that the server may stay silent in one request. A job may take any time.

    Examples
    --------
    >>> with Client() as client:  # doctest: +SKIP
    ...     calls = client.predict("demo", "cells.csv", precision=0.9)
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        progress: bool = True,
        timeout: float = 300,
    ) -> None:
        self._connection = Connection(url, key, timeout, progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections, as leaving a `with` block does."""
        self._connection.close()

    def predict(
        self, model: str, data: Any, precision: float = 0.9, **options: Any
    ) -> pd.DataFrame:
        """Classify rows, as a batch job that this waits for.

        Parameters
        ----------
        model : str
            A name, for its active version, or `name@version`.
        data : DataFrame, AnnData or path
            Features are matched by name, in either orientation. A path may be a 10x folder.
        precision : float, default=0.9
            The share of accepted calls that must be right.
        **options
            Those of `pincom predict`, with underscores; `id_map` is a path.

        Returns
        -------
        DataFrame
            The table that `pincom predict` writes. Its `attrs` hold the `summary`, the
            `warnings`, and the `model`, `version` and `job`.
        """
        options |= {"precision": precision, "format": "parquet"}
        path = f"{_model_path(model)}/batches"
        job = self._connection.finish(self._submit(path, BatchOptions, options, data))
        result = self._connection.send("GET", f"{job_path(job.id)}/result")
        calls = pd.read_parquet(io.BytesIO(result.content))
        facts = job.model_dump(include={"summary", "warnings", "model", "version"})
        calls.attrs.update(facts, job=job.id)
        _warn(job)
        return calls

    def train(
        self, name: str, data: Any, labels: Any = None, *, wait: bool = True, **options: Any
    ) -> JobStatus:
        """Train the next version of a model, or its first.

        Parameters
        ----------
        name : str
        data : DataFrame, AnnData or path
        labels : path, Series, dict, DataFrame or list, optional
            By id or, as a list, in the order of the rows. Leave out if `data` holds them.
        wait : bool, default=True
            If false, return the job at once, for `wait`.
        **options
            Those of `pincom train`, with underscores; `id_map` is a path. `hierarchy` and
            `network` are paths or DataFrames, and `sources` is a dict of such by name.

        Returns
        -------
        JobStatus
            With the `version`, whether it is `active`, and in `warnings` what training noticed.
        """
        job = self._submit(f"{_model_path(name)}/trainings", TrainOptions, options, data, labels)
        return self._connection.finish(job) if wait else job

    def candidates(
        self,
        model: str,
        class_: str | None = None,
        precision: float | None = None,
        *,
        top: int | None = None,
        per_class: bool = False,
    ) -> pd.DataFrame:
        """Rank the training genes that are not yet known members of a class.

        Parameters
        ----------
        model : str
            A name or `name@version`, of a model with many classes a row.
        class_ : str, optional
            By name or title; by default every class.
        precision : float, optional
            List only the candidates that this precision accepts.
        top : int, optional
            At most this many for each class; 20 unless a precision is asked.
        per_class : bool, default=False
            Keep the precision inside every class.

        Returns
        -------
        DataFrame
            The table that `pincom candidates` writes. Its `attrs` hold the `model`, `version`,
            `precision` and `warnings`.
        """
        asked = {"class": class_, "precision": precision, "top": top, "per_class": per_class}
        given = {name: value for name, value in asked.items() if value is not None}
        path = f"{_model_path(model)}/candidates"
        found = self._connection.send("GET", path, params=given).json()
        fields = Candidate.model_fields.items()
        empty = pd.DataFrame(columns=[f.alias or name for name, f in fields if f.is_required()])
        table = pd.DataFrame(rows) if (rows := found.pop("candidates")) else empty
        table.attrs.update(found)
        for warning in found["warnings"]:
            warnings.warn(warning, stacklevel=2)
        return table

    def adapt(self, model: str, cohort: Any, name: str, **options: Any) -> JobStatus:
        """Adapt a model to a study, so that its later rows may come one at a time.

        Parameters
        ----------
        model : str
            A name, for its active version, or `name@version`.
        cohort : DataFrame, AnnData or path
            At least 50 rows of the study. They need no labels.
        name : str
            The model that gets the adapted version.
        **options
            Those of `pincom adapt`, with underscores; `id_map` is a path.

        Returns
        -------
        JobStatus
            With the `version`, whether it is `active`, and in `warnings` what was found.
        """
        path = f"{_model_path(model)}/adaptations"
        job = self._submit(path, AdaptationRequest, options | {"name": name}, cohort)
        return self._connection.finish(job)

    def inspect(self, data: Any, labels: Any = None, **options: Any) -> Inspection:
        """Say how `train` would understand the same arguments.

        Parameters
        ----------
        data, labels, **options
            As for `train`.

        Returns
        -------
        Inspection
            Its `labelling` has the classes and their sizes.
        """
        job = self._submit("/v1/inspections", LabelOptions, options, data, labels)
        return Inspection.model_validate(self._connection.finish(job).inspection)

    def compare(self, model: str, data: Any, **options: Any) -> Comparison:
        """Say how the calls would change if a version became the active one.

        Parameters
        ----------
        model : str
            `name@version`, or a name for its newest version.
        data, **options
            As for `predict`.

        Returns
        -------
        Comparison
        """
        job = self._submit(f"{_model_path(model)}/comparisons", BatchOptions, options, data)
        return Comparison.model_validate(self._connection.finish(job).comparison)

    def check(
        self, calls: pd.DataFrame, labels: Any, label_column: str | None = None
    ) -> DeliveredPrecision:
        """Send the true classes of some rows, and see what precision was delivered.

        Parameters
        ----------
        calls : DataFrame
            As `predict` returned it.
        labels : path, Series, dict or DataFrame
            By id.
        label_column : str, optional
            The column of classes, if not `label`.

        Returns
        -------
        DeliveredPrecision
        """
        if "job" not in calls.attrs:
            raise InputError("Give the table that `predict` returned.", "not_a_batch")
        path = f"{job_path(calls.attrs['job'])}/labels"
        fields = {"label_column": label_column} if label_column else {}
        labels = labels_by_id(labels, calls["id"])
        with _scratch() as folder:
            job = self._connection.submit(path, {"file": label_file(labels, folder)}, fields)
        job = self._connection.finish(job)
        _warn(job)
        return DeliveredPrecision.model_validate(job.feedback)

    def checks(self, name: str) -> pd.DataFrame:
        """List the batches whose labels are in a model's record.

        Parameters
        ----------
        name : str

        Returns
        -------
        DataFrame
            One row for each batch.
        """
        listed = self._connection.ask(BatchList, "GET", f"{_model_path(name)}/labels").batches
        return pd.DataFrame(map(dict, listed), columns=list(LabelledBatch.model_fields))

    def remove_check(self, batch: str) -> None:
        """Take a batch's labels out of the record.

        Parameters
        ----------
        batch : str
            From `checks`, or `calls.attrs["job"]`.
        """
        self._connection.send("DELETE", f"{job_path(batch)}/labels")

    def models(self) -> pd.DataFrame:
        """List the registered models.

        Returns
        -------
        DataFrame
            One row for each version of each model.
        """
        listed = self._connection.ask(ModelList, "GET", "/v1/models").models
        return pd.DataFrame(
            {"name": model.name, **version.model_dump()}
            for model in listed
            for version in model.versions
        )

    def model(self, model: str) -> ModelDetails:
        """Describe one version.

        Parameters
        ----------
        model : str
            A name, for its active version, or `name@version`.

        Returns
        -------
        ModelDetails
            Features, classes, curves and the reachable precision.
        """
        return self._connection.ask(ModelDetails, "GET", _model_path(model))

    def report(self, model: str, path: str | os.PathLike[str]) -> None:
        """Write a version's report, which is one HTML file.

        Parameters
        ----------
        model : str
            A name, for its active version, or `name@version`.
        path : str or path
        """
        outputs.format_of(Path(path), ["html"])
        page = self._connection.send("GET", f"{_model_path(model)}/report").content
        outputs.write(Path(path), page)

    def promote(self, model: str) -> ModelSummary:
        """Make a version active.

        Parameters
        ----------
        model : str
            `name@version`, or a name for its newest version.

        Returns
        -------
        ModelSummary
        """
        return self._connection.ask(ModelSummary, "POST", f"{_model_path(model)}/promote")

    def rollback(self, name: str) -> ModelSummary:
        """Undo the latest promotion.

        Parameters
        ----------
        name : str

        Returns
        -------
        ModelSummary
        """
        return self._connection.ask(ModelSummary, "POST", f"{_model_path(name)}/rollback")

    def delete(self, model: str) -> None:
        """Delete for good.

        Parameters
        ----------
        model : str
            `name@version` for one version, or a name for all of them.
        """
        self._connection.send("DELETE", _model_path(model))

    def job(self, job_id: str) -> JobStatus:
        """Look at a job as it stands now.

        Parameters
        ----------
        job_id : str

        Returns
        -------
        JobStatus
        """
        return self._connection.status(job_id)

    def wait(self, job_id: str) -> JobStatus:
        """Wait for a job. If it fails or is cancelled, its message is raised.

        Parameters
        ----------
        job_id : str

        Returns
        -------
        JobStatus
        """
        return self._connection.wait(job_id)

    def cancel(self, job_id: str) -> JobStatus:
        """Stop a queued or running job.

        Parameters
        ----------
        job_id : str

        Returns
        -------
        JobStatus
        """
        return self._connection.cancel(job_id)

    def _submit(
        self,
        path: str,
        shape: type[BaseModel],
        options: dict[str, Any],
        data: Any,
        labels: Any = None,
    ) -> JobStatus:
        id_map = options.pop("id_map", None)
        more = {role: options.pop(role, None) for role in ("hierarchy", "network", "sources")}
        fields = _form_fields(shape, options)
        with _scratch() as folder:
            files = labelled_files(data, labels, folder)
            if id_map is not None:
                files["id_map"] = existing(id_map)
            files |= gene_files(folder, **more)
            return self._connection.submit(path, files, fields)


def _model_path(reference: str) -> str:
    if not isinstance(reference, str):
        raise InputError("Give the model's name first, and then the data.", "bad_name")
    # Checked here, as a name such as "" or ".." would address another route.
    split_reference(reference)
    return f"/v1/models/{quote(reference, safe='@')}"


def _form_fields(shape: type[BaseModel], options: dict[str, Any]) -> dict[str, Any]:
    """Checked here too, so that a slip of the pen costs no upload."""
    try:
        return shape(**options).model_dump(exclude_unset=True, exclude_none=True)
    except ValidationError as error:
        faults = "; ".join(
            ": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()
        )
        if options.keys() - shape.model_fields.keys():
            faults += f". The options are {', '.join(shape.model_fields)}"
        raise InputError(f"{faults}.", "invalid_request") from None


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="pincom-") as folder:
        yield Path(folder)


def _warn(job: JobStatus) -> None:
    for warning in job.warnings:
        warnings.warn(warning, stacklevel=3)
