import signal

import pytest
from hypothesis import HealthCheck, settings

# A shell starts a background job with Ctrl-C ignored, and the tests that interrupt an endless fit would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The same examples on every run, however busy the machine is.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


class Clock:
    """Stands in for the one that deadlines read. Only the test moves it, so the machine's speed does not matter."""

    now = 0.0

    def tick(self, *_):
        self.now += 1


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr("weald.runtime.cancellation.perf_counter", lambda: clock.now)
    return clock


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on each test's name, and compressed bytes hold the time at which they were made."""
    return argname if isinstance(val, bytes) else None
