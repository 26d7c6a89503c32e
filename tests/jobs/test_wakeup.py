import threading
from contextlib import closing

from pincom.jobs.wakeup import Wakeup
from tests.harness.processes import PATIENCE_SECONDS


def test_a_wakeup_ends_a_wait_and_unanswered_ones_block_nobody():
    def send_and_wait():
        for _ in range(100_000):
            wakeup.send()
        wakeup.wait(3600)

    with closing(Wakeup()) as wakeup:
        thread = threading.Thread(target=send_and_wait, daemon=True)
        thread.start()
        thread.join(PATIENCE_SECONDS)
        assert not thread.is_alive()
