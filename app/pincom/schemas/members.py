"""The names of the built-in members, for code that must check them without loading the learners."""

import re

from pincom.errors import InputError

BUILT_IN = (
    *("rf", "rfo", "svm", "svmo", "nn", "knn", "knn_cosine", "mars", "cb", "nb", "logistic", "lda"),
    *("kernel_ridge", "kernel_ridge_shape", "nn_shape", "svm_shape", "extra_trees"),
)
WITH_COUNT = re.compile(r"(knn|knn_cosine)_([1-9][0-9]{0,2})")


def check_members(members: list[str]) -> None:
    """Refuse an unknown or repeated name. Whether a block exists depends on the table."""
    seen = set()
    for member in members:
        kind, _, block = member.strip().partition("@")
        if (kind := kind.lower()) not in BUILT_IN and not WITH_COUNT.fullmatch(kind):
            raise unknown_member(member[:80])
        if (kind, block) in seen:
            raise InputError(
                f"The member {member[:80]!r} is listed twice. List it once.", "bad_members"
            )
        seen.add((kind, block))


def unknown_member(member: object) -> InputError:
    return InputError(
        f"There is no member {member!r}. Choose from {', '.join(BUILT_IN)}, or name a k as in "
        "knn_cosine_5; in Python, a scikit-learn classifier will do too.",
        "bad_members",
    )
