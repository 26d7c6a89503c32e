import threading
from contextlib import closing

from pincom.jobs.bell import Bell
from tests.harness.processes import PATIENCE_SECONDS


def test_a_ring_ends_a_wait_and_unanswered_rings_block_nobody():
    def ring_and_wait():
        for _ in range(100_000):
            bell.ring()
        bell.wait(3600)

    with closing(Bell()) as bell:
        thread = threading.Thread(target=ring_and_wait, daemon=True)
        thread.start()
        thread.join(PATIENCE_SECONDS)
        assert not thread.is_alive()
