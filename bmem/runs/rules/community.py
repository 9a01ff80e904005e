"""The claims about learning on the community benchmarks (E.4, E.5)."""

from __future__ import annotations

from bmem.runs.claims import Loader, rule
from bmem.runs.grades import Evidence, bits, fails, passes
from bmem.runs.records import Record
from bmem.runs.rules.method import confirming, earlier


def mid_delay_error(record: Record) -> float:
    middle = len(record["rate"]) // 2
    return abs(record["rate"][middle] - record["required"][middle])


@rule("community-match")
def community_match(load: Loader) -> Evidence:
    runs = load("community").where(learner=["plain", "forecast"], updates=None)
    runs = runs.keep(lambda run: (run["parameters"]["task"], run["parameters"]["delay"]) != ("tmaze", 100))
    short, long = (confirming(runs).where(task="chain", bits=1, delay=n) for n in (10, 30))
    runs = earlier(runs)
    plain, forecast = (runs.where(learner=name).count() for name in ("plain", "forecast"))
    hurried = load("community").where(learner="forecast", updates=2500)
    error = max(map(mid_delay_error, [*runs.passing, *short.passing, *long.passing]), default=float("nan"))
    return Evidence(
        f"{len(runs.passing)} of {len(runs)} runs pass (plain {plain.passed}, event-agnostic "
        f"{forecast.passed}), at most {error:.3f} bit from the requirement at mid-delay; on one bit and "
        f"new seeds, event-agnostic passes {short.count().fraction} at delay 10 and "
        f"{long.count().fraction} at 30 ({hurried.count().fraction} with half the updates)",
        {
            "passing runs meet the requirement": error <= 0.02,
            "event-agnostic passes more than plain": forecast.beats(plain),
            "it is reliable on one bit": all(group.count().share >= 6 / 8 for group in (short, long)),
        },
        [
            passes("event-agnostic", forecast, 58, 96),
            passes("plain", plain, 29, 96),
            bits("from the requirement", error, 0),
        ],
        attempts=[hurried, runs, long],
    )


@rule("community-query-surplus")
def community_query_surplus(load: Loader) -> Evidence:
    chain = load("community").where(task="chain", learner=["plain", "forecast"])
    two, three = (chain.where(bits=shown).passing for shown in (2, 3))
    kept = [runs.mean("rate", at="query") for runs in (two, three)]
    return Evidence(
        f"At the query, sufficient codes keep {kept[0]:.2f} bits of two ({len(two)} runs) and {kept[1]:.2f} "
        f"of three ({len(three)} runs)",
        {"a surplus at the query": all(runs.mean("surplus", at="query") > 0.3 for runs in (two, three))},
        [bits("kept of two", kept[0], 1.91), bits("kept of three", kept[1], 2.69)],
    )


@rule("tmaze-horizon")
def tmaze_horizon(load: Loader) -> Evidence:
    """Learners are compared at each length at which the paper's counts part."""
    maze = load("community").where(task="tmaze")
    names = {"forecast": "Event-agnostic", "gru-128": "GRU-128", "gru-4": "GRU-4", "gru-8": "GRU-8"}
    solved = {
        title: {
            length: runs.count(lambda record: record["success"] >= 0.99)
            for length, runs in maze.where(learner=name).by("delay").items()
        }
        for name, title in names.items()
    }
    code, large, *small = solved.values()
    return Evidence(
        "; ".join(
            f"{title}: " + ", ".join(f"{count.fraction} at {length}" for length, count in counts.items())
            for title, counts in solved.items()
        ),
        {
            "the code works on short mazes, and less on long ones": code[10].works
            and code[10].beats(code[100]),
            "GRU-128 beats it at 50 and 100": all(
                large[n].works and large[n].beats(code[n]) for n in (50, 100)
            ),
            "it beats the small GRUs at 20 and 50": all(
                code[n].beats(gru[n]) for gru in small for n in (20, 50)
            ),
            "the small GRUs fail": all(gru[n].fails_beside(large[n]) for gru in small for n in gru),
        },
        [
            *(passes(f"event-agnostic at {n}", code[n], k) for n, k in {10: 8, 20: 7, 50: 5}.items()),
            fails("event-agnostic at 100", code[100], 0),
            *(passes(f"GRU-128 at {n}", large[n], k) for n, k in {10: 8, 20: 8, 50: 8, 100: 7}.items()),
            *(fails(f"{name} at {n}", c, 0) for name in ("GRU-4", "GRU-8") for n, c in solved[name].items()),
        ],
    )
