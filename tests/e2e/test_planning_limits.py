"""Jobs at the edges of what the planner handles: very many steps, and hungry compressors."""

from cases import Case, check_cases, step
from harness import random_data


def test_a_job_too_large_for_a_thorough_search_gives_the_right_values(volproc):
    data = random_data((3, 40, 40), "float32")
    turns = [step("rotate", angle=1 + 5 * i, order=3) for i in range(100)]
    sources = {f"s{i}": {"dataset": "/data", "steps": [turn]} for i, turn in enumerate(turns)}
    steps = [step("add", source=name) for name in sources]
    check_cases(volproc, [Case(data, steps, sources=sources)])
