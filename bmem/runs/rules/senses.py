"""Claims about cues and positions that must be sensed: from pixels (§5.3, E.1), and by weighing (E.3)."""

from __future__ import annotations

from bmem.probes.leaks import Leak, observation_leak
from bmem.runs.claims import Finding, Loader, rule, simulated
from bmem.runs.grades import Evidence, fails, near, passes, span, success
from bmem.runs.results import SUCCESS_MARGIN
from bmem.runs.rules.arm import one_thread
from bmem.runs.rules.method import changes, does_better
from bmem.tasks import arm

# A policy with no memory guesses the side and the slot.
STRICT_SUCCESS_BY_CHANCE = 1 / 4


def frame_probes() -> tuple[Leak, Leak]:
    """Can the slot be read from the frame of the first placing step, taken before its action, and after?"""
    recording = arm.record(arm.a_prime(), 128, pixels=64)
    t, slots = recording.task.phases.index("place"), recording.hidden["slot"]
    before, after = (observation_leak(recording.images[:, step].mean(axis=-1), slots) for step in (t, t + 1))
    return before, after


@rule("pixels")
def pixels(load: Loader) -> Evidence:
    frozen, quick = (load("pixels").where(recipe=name) for name in ("frozen", None))
    taught, plain = (frozen.where(learner=name) for name in ("forecast", "plain"))
    strict = taught.mean("strict_success")
    return Evidence(
        f"With the encoder trained along: {taught.count().fraction} sufficient and success "
        f"{taught.mean('success'):.2f} (strictly {strict:.2f}), against {plain.count().fraction} and "
        f"{plain.mean('success'):.2f} ({plain.mean('strict_success'):.2f})",
        {
            "supervision works where plain fails": plain.count().fails_beside(taught.count()),
            "it does the task better than plain": does_better(taught, plain),
            "it does the task better than a guess": strict >= STRICT_SUCCESS_BY_CHANCE + SUCCESS_MARGIN,
        },
        [
            passes("supervised", taught.count(), 6),
            fails("plain", plain.count(), 0),
            success("with supervision", taught.mean("success"), 0.57),
            success("without", plain.mean("success"), 0.08),
        ],
        changes(taught, plain),
        attempts=[quick.where(learner="forecast"), frozen],
    )


@simulated("pixel-timing")
def pixel_timing() -> Finding:
    with one_thread():
        before, after = frame_probes()
    ours = (
        f"At the first placing step a probe reads the slot with accuracy {after.accuracy:.2f} from a frame "
        f"taken after the action, and {before.accuracy:.2f} from one before (chance {before.chance:.2f})"
    )
    return ours, after.found and not before.found


@rule("weighing")
def weighing(load: Loader) -> Evidence:
    frozen, quick = (load("weighing").where(wobble=None, recipe=name) for name in ("frozen", None))
    informed, plain = (frozen.where(learner=name, gap1=[6, 20]).by("gap1") for name in ("informed", "plain"))
    listed = [" and ".join(runs.count().fraction for runs in group.values()) for group in (plain, informed)]
    alone, helped, done = (
        [runs.mean(field) for runs in informed.values()] for field in ("side", "hybrid_side", "success")
    )
    return Evidence(
        f"At gaps 6 and 20, plain {listed[0]}, supervised {listed[1]}; closed-loop success {span(done)}; "
        f"scripted weighing takes side accuracy from {span(alone)} to {span(helped)}",
        {
            **{
                f"supervision works, and beats plain, at gap {gap}": runs.count().works
                and runs.count().beats(plain[gap].count())
                for gap, runs in informed.items()
            },
            "the closed loop fails": max(done) < 0.5,
            "scripted weighing helps": all(
                b - a >= SUCCESS_MARGIN for a, b in zip(alone, helped, strict=True)
            ),
        },
        [
            *(fails(f"plain at gap {gap}", plain[gap].count(), k) for gap, k in {6: 1, 20: 0}.items()),
            *(
                passes(f"supervised at gap {gap}", informed[gap].count(), k)
                for gap, k in {6: 8, 20: 7}.items()
            ),
            near("side accuracy alone", alone, 0.3, 0.1),
            near("side accuracy after scripted weighing", helped, (0.93, 0.99), 0.1),
        ],
        changes(*informed.values()),
        attempts=[quick.where(learner="informed"), frozen],
    )
