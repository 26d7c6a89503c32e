import pytest

from pincom.errors import ConflictError, NotFoundError
from pincom.registry import keys
from pincom.registry.keys import Caller


def test_a_key_identifies_its_holder_until_it_is_revoked(deployment):
    digest = keys.digest_of(deployment.add_key("lab", "train").encode())
    with deployment.registry.database.writing() as connection:
        assert keys.callers(connection) == {digest: Caller("key:lab", "train")}
        keys.revoke(connection, "lab")
        assert keys.callers(connection) == {}
        with pytest.raises(ConflictError):
            keys.create(connection, "lab", "predict")
        with pytest.raises(NotFoundError):
            keys.revoke(connection, "nobody")


def test_the_database_holds_no_key(sqlite_deployment):
    key = sqlite_deployment.add_key("lab", "admin")
    stored = (sqlite_deployment.settings.home / "pincom.db").read_bytes()
    assert keys.digest_of(key.encode()).encode() in stored
    assert key.removeprefix("pincom_").encode() not in stored
