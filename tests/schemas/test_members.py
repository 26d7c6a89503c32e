import pytest

from pincom.ensemble.members import choose_members
from pincom.errors import InputError
from pincom.learners.catalogue import MEMBERS
from pincom.schemas.members import BUILT_IN, check_members


def test_the_names_are_those_of_the_catalogue():
    assert tuple(MEMBERS) == BUILT_IN


def refusal(check, *arguments):
    try:
        check(*arguments)
    except InputError as error:
        return error.code, error.message
    return None


@pytest.mark.parametrize("name", ["rf", " SVM", "lda@mrna", "knn_cosine_25", "knn_0", "oracle"])
def test_a_name_passes_or_is_refused_as_in_training(name):
    in_training = refusal(choose_members, [name], "default", {"mrna": [0]}, (10, 1), None)
    assert refusal(check_members, [name]) == in_training
