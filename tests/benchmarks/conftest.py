import time

import pytest
from benchmarks.yardstick import numpy_loop

YARDSTICK_ROUNDS = 20_000
_lines = []


@pytest.fixture
def against_numpy(benchmark, request):
    """Time `function`, which plays `rounds` rounds, in turn with the NumPy loop."""

    def measure(function, rounds, repeats=7, loop=numpy_loop):
        yardstick = []

        def time_the_yardstick():
            start = time.perf_counter()
            loop(YARDSTICK_ROUNDS)
            yardstick.append((time.perf_counter() - start) / YARDSTICK_ROUNDS)

        result = benchmark.pedantic(
            function, setup=time_the_yardstick, rounds=repeats, warmup_rounds=1
        )
        each = benchmark.stats.stats.min / rounds
        benchmark.extra_info["speedup"] = min(yardstick) / each
        _lines.append(
            f"{request.node.name:50} {1e9 * each:8,.0f} ns a round, "
            f"{min(yardstick) / each:6.1f} times the NumPy loop ({1e9 * min(yardstick):,.0f} ns)"
        )
        return result

    return measure


@pytest.fixture
def note():
    return _lines.append


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("ratios, from the fastest repeat of each")
    for line in _lines:
        terminalreporter.write_line(line)
