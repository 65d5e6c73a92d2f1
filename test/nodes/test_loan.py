"""Which thread runs the readers of a node's output, and in which order."""

from gpu_perception.ros.bus import Reader
from gpu_perception.ros.loan import Loan


def lend_to(loan, log, **latencies):
    for name, seconds in latencies.items():
        reader = Reader(
            "any",
            bytes,
            deliver=lambda delivery: log.append(f"{delivery()} woken"),
            on_lent_thread=lambda delivery: log.append(f"{delivery()} run"),
            latency=lambda seconds=seconds: seconds,
        )
        loan.deliver(reader, lambda name=name: name)


def test_the_quickest_reader_runs_first_once_all_is_published():
    loan, log = Loan(is_open=True), []
    lend_to(loan, log, clusterer=0.004, mapper=0.001)
    assert log == []
    loan.run()
    assert log == ["mapper run", "clusterer run"]


def test_no_reader_waits_for_slow_work():
    loan, log = Loan(is_open=True), []
    lend_to(loan, log, clusterer=0.004)
    loan.call_off()
    lend_to(loan, log, mapper=0.001)
    assert log == ["clusterer woken", "mapper woken"]
    loan.run()
    assert len(log) == 2
