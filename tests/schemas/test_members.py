import pytest

from pincom.errors import InputError
from pincom.fit.members import choose_members
from pincom.schemas.members import MEMBERS, check_members, find_member


def test_a_count_or_a_block_keeps_the_member_s_title():
    assert find_member("knn_3").title == MEMBERS["knn"].title
    assert find_member(" LDA@mrna") == MEMBERS["lda"]
    assert find_member("gaussiannb") is None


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
