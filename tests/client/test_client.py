import gzip
import io
import subprocess
import sys
import time

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import io as matrix_market
from scipy import sparse

from pincom import Client, errors
from pincom.client import connection, uploads
from tests.harness import tables
from tests.harness.processes import free_port

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def frame(rows=30, seed=1):
    ids, classes, values = tables.draw(rows, seed)
    return pd.DataFrame(values, ids, tables.FEATURES), pd.Series(classes, ids)


def address(server):
    return f"http://127.0.0.1:{server.port}"


@pytest.fixture
def client(site):
    with Client(address(site.server)) as connected:
        yield connected


def as_file(cells, folder):
    cells.to_csv(folder / "cells.csv")
    return str(folder / "cells.csv")


def as_10x(cells, folder):
    matrix_market.mmwrite(folder / "matrix.mtx", sparse.coo_matrix(cells.T.to_numpy()))
    (folder / "barcodes.tsv").write_text("".join(f"{name}\n" for name in cells.index))
    (folder / "genes.tsv").write_text("".join(f"E{name}\t{name}\n" for name in cells))
    return folder


FORMS = {
    "frame": lambda cells, _: cells,
    "id column": lambda cells, _: cells.rename_axis("id").reset_index(),
    "other order": lambda cells, _: cells.iloc[:, ::-1].assign(note="text"),
    "transposed": lambda cells, _: cells.T,
    "sparse frame": lambda cells, _: cells.astype(pd.SparseDtype(float, 0)),
    "anndata": lambda cells, _: anndata.AnnData(cells),
    "file": as_file,
    "10x": as_10x,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_data_gives_the_calls_of_the_same_rows_as_csv(client, site, tmp_path, form):
    job = site.api.batch(precision=0.8)
    expected = pd.read_csv(io.BytesIO(site.api.result(job)), dtype={"reason": "str"})
    calls = client.predict("cells", FORMS[form](frame()[0], tmp_path), precision=0.8)
    pd.testing.assert_frame_equal(calls, expected, atol=1e-6)
    assert calls.attrs["summary"]["accepted"] == expected.accepted.sum()
    assert (calls.attrs["model"], calls.attrs["version"]) == ("cells", 1)


@pytest.mark.parametrize("form", ["id column", "other order", "transposed", "sparse frame"])
def test_a_tall_frame_goes_as_parquet_with_the_same_result(client, monkeypatch, tmp_path, form):
    cells = FORMS[form](frame()[0], None)
    short = client.predict("cells", cells)
    monkeypatch.setattr(uploads, "_PARQUET_ROWS", 0)
    assert uploads.matrix_file(cells, tmp_path).read_bytes().startswith(b"PAR1")
    pd.testing.assert_frame_equal(client.predict("cells", cells), short)


@pytest.mark.parametrize("parquet_rows", [0, 1000])
@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index(["NA", "007", "=A1", "a,b"]), ["NA", "007", "=A1", "a,b"]),
        (pd.Index([7157, 1956, 672, 25], name="entrez"), ["7157", "1956", "672", "25"]),
        (pd.RangeIndex(4), ["1", "2", "3", "4"]),
    ],
)
def test_ids_come_back_as_written(client, monkeypatch, parquet_rows, index, ids):
    monkeypatch.setattr(uploads, "_PARQUET_ROWS", parquet_rows)
    assert list(client.predict("cells", frame(4)[0].set_axis(index)).id) == ids


def test_repeated_columns_can_be_merged(client):
    cells = frame()[0]
    doubled = client.predict("cells", cells[[*cells, "GENE1"]], collapse="mean")
    pd.testing.assert_frame_equal(doubled, client.predict("cells", cells))


def test_options_reach_the_server_and_its_warnings_the_user(client):
    with pytest.warns(UserWarning, match="GENE7") as caught:
        calls = client.predict("cells", frame()[0].iloc[:, :7], 0.7, accepted_only=True)
    assert calls.accepted.all()
    assert calls.attrs["warnings"] == [str(warning.message) for warning in caught]
    assert caught[0].filename == __file__


def test_the_caller_s_objects_are_left_as_they_were(client):
    cells = frame()[0].set_axis(range(100, 130)).iloc[::-1].sample(30, random_state=0)
    annotated = anndata.AnnData(frame()[0], obs=frame()[1].to_frame("kind"))
    before = cells.copy(), annotated.obs.copy()
    assert list(client.predict("cells", cells).id) == list(map(str, cells.index))
    client.predict("cells", annotated)
    pd.testing.assert_frame_equal(cells, before[0])
    pd.testing.assert_frame_equal(annotated.obs, before[1])


LABELLED = {
    "shuffled series": lambda cells, truth: (cells, truth[::-1]),
    "dict": lambda cells, truth: (cells, truth.to_dict()),
    "list": lambda cells, truth: (cells, list(truth)),
    "sheet": lambda cells, truth: (cells, truth.rename_axis("id").reset_index(name="label")),
    "column": lambda cells, truth: (cells.assign(label=truth), None),
    "anndata": lambda cells, truth: (anndata.AnnData(cells), truth.to_numpy()),
    "genes in rows": lambda cells, truth: (cells.T, truth),
    "numbered rows": lambda cells, truth: (
        cells.reset_index(drop=True),
        truth.reset_index(drop=True).sample(frac=1, random_state=0),
    ),
}


@pytest.mark.parametrize("form", LABELLED)
def test_every_form_of_labels_meets_the_right_rows(client, form):
    name = form.replace(" ", "-")
    job = client.train(name, *LABELLED[form](*frame(90, seed=0)), **tables.QUICK)
    assert (job.status, job.version, job.active) == ("done", 1, True)
    cells, truth = frame(60)
    assert np.mean(client.predict(name, cells).predicted_class.to_numpy() == truth) > 0.7


def test_numbers_stay_whole_as_labels_beside_missing_ones(client):
    cells, truth = frame()
    found = client.inspect(cells, truth.map({"B": 1, "T": 2})).labelling
    assert (found.classes, found.unlabelled) == ({"1": 10, "2": 10}, 10)


def test_versions_are_compared_checked_promoted_and_deleted(client, site):
    site.add_model("staged")
    site.add_model("staged", swapped=True)
    cells, truth = frame()
    calls = client.predict("staged", cells)
    right = calls.predicted_class.to_numpy() == truth.to_numpy()
    assert client.check(calls, truth).delivered == right[calls.accepted].mean()
    assert client.compare("staged@2", cells).class_changed >= 15
    assert client.promote("staged@2").active_version == client.model("staged").version == 2
    assert client.rollback("staged").active_version == 1
    client.delete("staged@2")
    assert list(client.models().query("name == 'staged'").version) == [1]


def test_row_numbers_are_never_checked_against_their_neighbours(client, site):
    site.add_model("numbered")
    cells, truth = (part.reset_index(drop=True) for part in frame())
    calls = client.predict("numbered", cells)
    with pytest.raises(errors.InputError, match="set_axis"):
        client.check(calls, truth[truth != "T"])
    right = (calls.predicted_class == truth)[calls.accepted].mean()
    assert client.check(calls, truth.set_axis(calls["id"])).delivered == right
    # Once shuffled, the index is sent as the ids.
    shuffled = cells.sample(frac=1, random_state=0)
    assert client.check(client.predict("numbered", shuffled), truth).delivered == right


def test_the_server_s_messages_are_raised(client, site):
    with pytest.raises(errors.NotFoundError) as missing:
        client.model("nothing")
    answer = site.api.get("/v1/models/nothing").json()
    assert (str(missing.value), missing.value.code) == (answer["detail"], answer["code"])
    with pytest.raises(errors.PincomError, match="otherGENE0") as failed:
        client.predict("cells", frame()[0].add_prefix("other"))
    assert failed.value.code == "unknown_features"
    with pytest.raises(errors.PincomError, match="column 'GENE1': 'high'"):
        client.predict("cells", frame()[0].assign(GENE1=[1, "high"] * 15))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c, X, y: c.predict("cells", X.to_numpy()), "matched by name"),
        (lambda c, X, y: c.predict("cells", "absent.csv"), "no file absent.csv"),
        (lambda c, X, y: c.predict("cells", "."), "no 10x matrix"),
        (lambda c, X, y: c.predict("cells", X, precision=90), "precision"),
        (lambda c, X, y: c.predict("cells", X, perclass=True), "perclass.*per_class"),
        (lambda c, X, y: c.train("new", X, ["B"]), "as many rows"),
        (lambda c, X, y: c.train("new", X.reset_index(drop=True), pd.Series(["B"])), "same index"),
        (lambda c, X, y: c.delete(".."), "cannot be a name"),
        (lambda c, X, y: c.check(X, y), "that `predict` returned"),
        (lambda c, X, y: c.predict(X, "cells"), "name first"),
        (lambda c, X, y: c.train("new", X, "cell_type"), "label_column="),
        (lambda c, X, y: Client("localhost:8000"), "http://"),
        (lambda c, X, y: Client("http://localhost:8ooo"), "not a server's address"),
    ],
)
def test_mistakes_are_refused_before_anything_is_sent(call, cause):
    with pytest.raises(errors.InputError, match=cause):
        call(Client(f"http://127.0.0.1:{free_port()}"), *frame())


def test_an_address_without_pincom_is_named(site):
    port = free_port()
    with pytest.raises(errors.UnavailableError, match=f"No answer from http://127.0.0.1:{port}"):
        Client(f"http://name:secret@127.0.0.1:{port}").models()
    with pytest.raises(errors.NotFoundError):
        Client(f"{address(site.server)}/elsewhere").models()


@pytest.fixture
def idle(sqlite_deployment):
    """A server that needs keys and runs no jobs."""
    sqlite_deployment.add_model()
    server = sqlite_deployment.serve("--no-jobs", require_key=True)
    return server, sqlite_deployment.add_key("analyst", "train")


def test_a_key_is_sent_and_an_interruption_cancels_the_job(idle, monkeypatch):
    server, key = idle
    for wrong in (None, "cl\u00e9\nkey"):
        with pytest.raises(errors.AuthenticationError):
            Client(address(server), wrong).models()
    client = Client(address(server), key)
    with pytest.raises(errors.ForbiddenError, match="admin"):
        client.promote("cells")

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(time, "sleep", interrupt)
        with pytest.raises(KeyboardInterrupt):
            client.predict("cells", frame()[0])
    (job,) = server.api.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"}).json()["jobs"]
    assert client.job(job["id"]).status == "cancelled"
    with pytest.raises(errors.PincomError, match="cancelled"):
        client.wait(job["id"])


def test_waiting_rides_out_a_lost_connection(client, monkeypatch):
    answer, outages = connection.Connection.status, [errors.UnavailableError("down")]

    def status(self, job_id):
        if outages:
            raise outages.pop()
        return answer(self, job_id)

    monkeypatch.setattr(connection.Connection, "status", status)
    assert len(client.predict("cells", frame()[0])) == 30


@pytest.mark.parametrize("progress", [True, False])
def test_a_bar_is_drawn_on_standard_error_unless_turned_off(site, monkeypatch, capsys, progress):
    monkeypatch.setattr(connection, "_QUIET_SECONDS", 0)
    Client(address(site.server), progress=progress).predict("cells", frame()[0])
    printed = capsys.readouterr()
    assert (printed.out, "Uploading" in printed.err, "%|" in printed.err) == ("", *[progress] * 2)


def test_the_client_loads_neither_the_server_nor_the_statistics():
    code = "import sys; from pincom import Client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"fastapi", "sqlalchemy", "sklearn", "numba"}
    packages = {name.split(".")[1] for name in loaded if name.startswith("pincom.")}
    assert packages == {"client", "schemas", "errors", "outputs", "platforms"}


def test_a_report_is_written_like_every_other_output(client, tmp_path):
    client.report("cells", tmp_path / "report.html.gz")
    assert b"<html" in gzip.decompress((tmp_path / "report.html.gz").read_bytes())
    with pytest.raises(errors.InputError, match=r"End the name in \.html"):
        client.report("cells", tmp_path / "report.pdf")
