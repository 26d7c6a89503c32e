"""How the calls on a table would change if another version became active."""

from collections import Counter

from pincom.datasets.files import InputFiles
from pincom.registry.catalog import Registry
from pincom.registry.versions import Version
from pincom.schemas.checks import ClassChange, Comparison
from pincom.schemas.options import BatchOptions
from pincom.workflows.predict import Predictor

Call = tuple[str | None, bool]


def compare_with_active(
    registry: Registry, candidate: Version, files: InputFiles, options: BatchOptions
) -> Comparison:
    active = registry.resolve(candidate.name)
    before = _calls(registry, active, files, options)
    after = _calls(registry, candidate, files, options)
    pairs = Counter((call, after[row_id]) for row_id, call in before.items() if row_id in after)
    moved: Counter[tuple[str | None, str | None]] = Counter()
    moved_and_accepted: Counter[tuple[str | None, str | None]] = Counter()
    acceptance: Counter[tuple[bool, bool]] = Counter()
    for ((old, was_accepted), (new, is_accepted)), rows in pairs.items():
        acceptance[was_accepted, is_accepted] += rows
        if old != new:
            moved[old, new] += rows
            moved_and_accepted[old, new] += rows * (was_accepted and is_accepted)
    return Comparison(
        active=active.number,
        candidate=candidate.number,
        rows=pairs.total(),
        accepted_before=acceptance[True, True] + acceptance[True, False],
        accepted_after=acceptance[True, True] + acceptance[False, True],
        newly_accepted=acceptance[False, True],
        no_longer_accepted=acceptance[True, False],
        class_changed=moved.total(),
        changes=[
            ClassChange(
                before=old, after=new, rows=rows, accepted_by_both=moved_and_accepted[old, new]
            )
            for (old, new), rows in moved.most_common()
        ],
    )


def _calls(
    registry: Registry, version: Version, files: InputFiles, options: BatchOptions
) -> dict[str, Call]:
    calls: dict[str, Call] = {}
    for table in Predictor.load(registry.artifact(version)).of_file(files, options).tables():
        made = zip(table.fields()["predicted_class"], table.calls.accepted.tolist(), strict=True)
        calls.update(zip(table.ids, made, strict=True))
    return calls
