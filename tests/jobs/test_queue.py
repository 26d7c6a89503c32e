import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from pincom.artifacts.store import new_id
from pincom.errors import BusyError, ConflictError, NotFoundError
from pincom.jobs import queue
from pincom.jobs.queue import Job, jobs

HELD, LAPSED = 600, -1


@pytest.fixture
def connection(deployment):
    with deployment.registry.database.writing() as open_connection:
        yield open_connection


def submit(connection, owner="local", limit=100, size=None):
    job = Job(new_id(), "batch", owner, "r", "cells", 1, {}, size=size)
    return queue.enqueue(connection, job, limit)


def pass_time(connection, seconds):
    earlier = {name: jobs.c[name] - seconds for name in ("created_at", "started_at")}
    connection.execute(jobs.update().values(earlier))


def test_racing_workers_claim_each_job_once(deployment):
    database = deployment.registry.database
    with database.writing() as connection:
        submitted = [submit(connection).id for _ in range(12)]

    def claim(_):
        with database.writing() as connection:
            return queue.claim(connection, HELD, 3)

    with ThreadPoolExecutor(6) as threads:
        claimed = [job.id for job in threads.map(claim, range(18)) if job]
    assert sorted(claimed) == sorted(submitted)


def test_a_worker_that_starts_leaves_anothers_job_alone(connection):
    submit(connection)
    running = queue.claim(connection, HELD, 3)
    assert not queue.has_work(connection)
    assert queue.claim(connection, HELD, 3) is None
    assert queue.finish(connection, running, {}, 1)


def test_a_lapsed_lease_passes_the_job_on_and_its_old_holder_can_do_nothing(connection):
    submit(connection)
    stale = queue.claim(connection, LAPSED, 3)
    assert queue.has_work(connection)
    fresh = queue.claim(connection, HELD, 3)
    assert (fresh.id, fresh.attempts) == (stale.id, 2)
    assert fresh.output_folder != stale.output_folder
    assert not queue.renew(connection, stale, HELD, "late", 0.5)
    assert not queue.finish(connection, stale, {"by": "stale"}, 1)
    assert queue.finish(connection, fresh, {"by": "fresh"}, 1)
    assert not queue.finish(connection, fresh, {"by": "twice"}, 1)
    assert queue.get(connection, fresh.id).outcome == {"by": "fresh"}


def test_renewing_keeps_a_job_and_shows_its_progress(connection):
    submit(connection)
    job = queue.claim(connection, LAPSED, 3)
    assert queue.renew(connection, job, HELD, "folds", 0.25)
    assert queue.claim(connection, HELD, 3) is None
    shown = queue.get(connection, job.id)
    assert (shown.stage, shown.progress) == ("folds", 0.25)


def test_a_job_whose_workers_keep_dying_fails(connection):
    job = submit(connection)
    claims = [queue.claim(connection, LAPSED, 3) for _ in range(4)]
    assert [claim and claim.attempts for claim in claims] == [1, 2, 3, None]
    failed = queue.get(connection, job.id)
    assert (failed.status, failed.outcome["code"]) == ("failed", "worker_died")


def test_a_job_handed_back_keeps_its_attempts(connection):
    submit(connection)
    queue.release(connection, queue.claim(connection, HELD, 3))
    assert queue.claim(connection, HELD, 3).attempts == 1


def test_a_cancelled_job_is_neither_claimed_nor_finished(connection):
    submit(connection)
    running = queue.claim(connection, HELD, 3)
    for job in (running, submit(connection)):
        assert queue.cancel(connection, job.id, None).status == "cancelled"
    assert queue.claim(connection, HELD, 3) is None
    assert not queue.finish(connection, running, {}, 1)


def test_a_finished_job_cannot_be_cancelled(connection):
    job = submit(connection)
    queue.finish(connection, queue.claim(connection, HELD, 3), {}, 1)
    with pytest.raises(ConflictError, match="done"):
        queue.cancel(connection, job.id, None)


def test_only_waiting_jobs_count_against_the_limit(connection):
    submit(connection, limit=1)
    with pytest.raises(BusyError, match="PINCOM_MAX_QUEUED_JOBS"):
        submit(connection, limit=1)
    queue.claim(connection, HELD, 3)
    submit(connection, limit=1)
    assert queue.depth(connection) == {"queued": 1, "running": 1}


@pytest.mark.parametrize("job_id", ["missing", "a\0b"])
def test_an_unknown_id_is_not_found(connection, job_id):
    with pytest.raises(NotFoundError):
        queue.get(connection, job_id)


def test_only_ended_jobs_expire(connection):
    ended, waiting = submit(connection), submit(connection)
    finished_at = queue.cancel(connection, ended.id, None).finished_at
    assert queue.expire(connection, finished_at - 1) == {ended.id, waiting.id}
    assert queue.expire(connection, finished_at + 1) == {waiting.id}


def test_a_full_queue_shuts_out_neither_other_callers_nor_shorter_jobs(connection):
    for owner, size in itertools.product("ab", (None, 20_000_000, 2_000)):
        submit(connection, owner, limit=1, size=size)
        with pytest.raises(BusyError):
            submit(connection, owner, limit=1, size=size)


def test_only_a_small_input_to_a_job_that_fits_nothing_is_short():
    asked = [("batch", 9), ("batch", 2**30), ("training", 9), ("evaluation", 9)]
    assert [queue.short_size(*one) for one in asked] == [9, None, None, None]


def test_the_short_slot_serves_callers_in_turn_and_their_smallest_job_first(connection):
    for owner, size in [("a", None), ("a", 30), ("a", 10), ("a", 20), ("b", 90), ("b", 80)]:
        submit(connection, owner, size=size)
    sizes = []
    while queue.has_work(connection, short_only=True):
        sizes.append(queue.claim(connection, HELD, 3, short_only=True).size)
        pass_time(connection, 1)
    assert sizes == [10, 80, 20, 90, 30]


def test_other_slots_let_no_long_job_starve_and_no_caller_take_them_all(connection):
    for owner, size in [("a", None), ("a", None), ("b", None), ("b", 10)]:
        submit(connection, owner, size=size)
        pass_time(connection, 1)
    claimed = [queue.claim(connection, HELD, 3) for _ in range(4)]
    assert [(job.owner, job.size) for job in claimed] == [
        ("a", None),
        ("b", None),
        ("a", None),
        ("b", 10),
    ]


@pytest.mark.parametrize(
    ("seconds", "waiting", "gives_way"),
    [(0, 10, False), (5, 10, True), (5, 900, False), (30, 5000, True), (30, None, False)],
)
def test_a_slow_job_gives_way_only_to_one_that_should_be_shorter(
    connection, seconds, waiting, gives_way
):
    slow = submit(connection, size=1000)
    queue.claim(connection, HELD, 3, short_only=True)
    submit(connection, size=waiting)
    pass_time(connection, seconds)
    assert queue.preempt(connection, queue.get(connection, slow.id)) == gives_way
    following = queue.claim(connection, HELD, 3, short_only=True)
    assert (following and following.size) == waiting
