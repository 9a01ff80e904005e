"""Claims about cues and positions that must be sensed: from pixels (§5.3, E.1), and by weighing (E.3)."""

from __future__ import annotations

from bmem.probes.leaks import Leak, observation_leak
from bmem.runs.claims import Finding, Loader, rule, simulated
from bmem.runs.results import SUCCESS_MARGIN
from bmem.runs.rules.arm import one_thread
from bmem.tasks import arm


def frame_probes() -> tuple[Leak, Leak]:
    """Can the slot be read from the frame of the first placing step, taken before its action, and after?"""
    recording = arm.record(arm.a_prime(), 128, pixels=64)
    t, slots = recording.task.phases.index("place"), recording.hidden["slot"]
    before, after = (observation_leak(recording.images[:, step].mean(axis=-1), slots) for step in (t, t + 1))
    return before, after


@rule("pixels")
def pixels(load: Loader) -> Finding:
    taught, plain = (load("pixels").where(learner=name) for name in ("forecast", "plain"))
    ours = (
        f"Through a frozen encoder: {taught.count().fraction} sufficient and success "
        f"{taught.mean('success'):.2f}, against {plain.count().fraction} and {plain.mean('success'):.2f}"
    )
    ahead = taught.count().beats(plain.count()) and taught.succeeds_more_than(plain)
    return ours, taught.count().works and taught.mean("success") >= 0.4 and ahead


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
def weighing(load: Loader) -> Finding:
    informed, plain = (load("weighing").where(learner=name, wobble=None) for name in ("informed", "plain"))
    listed = [
        " and ".join(g.count().fraction for g in runs.by("gap1").values()) for runs in (plain, informed)
    ]
    alone, helped, success = (informed.mean(field) for field in ("side", "hybrid_side", "success"))
    ours = (
        f"Plain {listed[0]}, supervised {listed[1]}; closed-loop success {success:.2f}; "
        f"scripted weighing takes side accuracy from {alone:.2f} to {helped:.2f}"
    )
    learns = informed.count().works and informed.count().beats(plain.count())
    return ours, learns and success < 0.5 and helped - alone >= SUCCESS_MARGIN
