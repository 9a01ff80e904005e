"""Which of a log's columns play which role."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from bmem.errors import InputError

NEEDED = ("observation", "action")
# A role's own name comes first, and wins over the others.
USUAL = {
    "episode": "episode episodeindex episodeid episodeidx episodenumber episodes ep epid trajectory "
    "trajectoryid trajectoryindex traj trajid demo demoid",
    "step": "step t frameindex timestep stepindex stepid stepidx stepnumber frame frameid steps timesteps",
    "observation": "observation obs observations",
    "action": "action actions act acts",
    "weight": "weight weights",
    "code": "code codes bmemcode",
    "end": "terminals terminal terminations termination terminated terminateds truncations truncation "
    "truncated truncateds timeouts timeout dones done isdone islast isterminal next.done next/done "
    "finished episodeend episodeends episodeterminals",
    "start": "episodestarts episodestart isfirst first steptype",
    "stream": "env envid envindex envidx environment worker workerid actor actorid",
    "time": "time timestamp timestamps datetime trial round turn tick index globalstep",
    "bmem_format": "bmemformat",
    "bmem_sample": "bmemsample",
}
# These count only where the role has no usual name.
RARER = {"episode": "epsid epsidx epidx episodenum episodeno rollout rolloutid"}
# Any number of columns may play these roles.
PLURAL = ("end", "start", "stream", "time")
# A column with one of these words in its name is about an observation or action, and no part of it.
ABOUT = (
    "prob probs probability probabilities p logp logprob logprobs log logits dist entropy mask masks pad "
    "time times timestamp next new prev previous last final value values q rt latency duration space dim "
    "shape size mean std min max note notes comment count confidence score reward cost"
)
_RELATED = re.compile(
    r"obs|act|state|stim|cue|reward|feedback|outcome|task|weight|next|ep(isode|s)|step|done"
)

Chosen = Mapping[str, Sequence[str]]
Roles = dict[str, list[int]]


class NotALog(InputError):
    """There is no observation or no action."""


@lru_cache(2**16)
def plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _within(name: str, group: str) -> bool:
    """Is this one of a group's columns, as `obs/pos`, `obs.pos`, `obs_0` and `obs[0]` are of `obs`?"""
    name, group = plain(name), plain(group)
    return name.startswith(group) and re.fullmatch(r"[./].+|\d+|\[\d+\]", name[len(group) :]) is not None


def _named_after(name: str, group: str) -> bool:
    """The same, or a name such as `obs_cue` or `obsCue`; but not one such as `action_prob`."""
    words = re.split(r"[\s_./:-]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.strip()).casefold())
    worded = len(words) > 1 and words[0] == plain(group)
    return (worded or _within(name, group)) and not set(ABOUT.split()) & set(words[1:])


def candidates(header: Sequence[str], role: str, chosen: Chosen) -> list[list[int]]:
    """Each way to read a role from these columns."""
    columns = list(enumerate(header))
    if role in chosen:
        found = [
            [at for at, name in columns if name.strip() == wanted.strip()]
            or [at for at, name in columns if plain(name) == plain(wanted)]
            or [at for at, name in columns if _within(name, wanted) or _named_after(name, wanted)]
            for wanted in chosen[role]
        ]
        return [[at for group in found for at in group]] if found and all(found) else []
    taken = {plain(name) for wanted in chosen.values() for name in wanted}
    columns = [(at, name) for at, name in columns if plain(name) not in taken]
    usual = USUAL[role].split()
    if role in PLURAL:
        return [every] if (every := [at for at, name in columns if plain(name) in usual]) else []
    ways = [[at] for at, name in columns if name.strip().casefold() == role]
    for names in (usual, RARER.get(role, "").split()):
        ways = ways or [[at] for at, name in columns if plain(name) in names]
    columns = [(at, name) for at, name in columns if plain(name).startswith(tuple(usual))]
    for belongs in (_within, _named_after) if role in NEEDED else ():
        groups = (
            [at for at, name in columns if belongs(name, group)] for group in usual if group not in taken
        )
        ways = ways or [group for group in groups if group]
    return ways


def fit(header: Sequence[str], chosen: Chosen) -> int:
    """How many of a table's four roles these names fill."""
    return sum(bool(candidates(header, role, chosen)) for role in ("episode", "step", *NEEDED))


def assign(header: Sequence[str], chosen: Chosen) -> Roles:
    """Each role's columns, as positions in the header. A role that is chosen as empty has none."""
    roles = {}
    for role in USUAL:
        ways = candidates(header, role, chosen)
        if len(ways) > 1:
            first, second = (header[way[0]].strip() for way in ways[:2])
            if plain(first) == plain(second):
                raise InputError(f"there are two columns called {first.lower()!r}")
            raise InputError(
                f"both {first!r} and {second!r} could be the {role}: choose with --{role}-column"
            )
        if ways:
            roles[role] = ways[0]
        elif chosen.get(role, role in NEEDED):
            absent = [name for name in chosen.get(role, ()) if not candidates(header, role, {role: [name]})]
            has = ", ".join(map(repr, header[:100]))[:300]
            raise NotALog(
                f"there is no column {(absent or [role])[0]!r} among {has}; name one with --{role}-column"
            )
    for role in ("step", "weight"):
        if len(roles.get(role, ())) > 1:
            raise InputError(f"the {role} must be one column, not {len(roles[role])}")
    return roles


def siblings(header: Sequence[str], role: str, roles: Roles) -> list[int]:
    """Columns with no role that are named as parts of this one, as `action.gripper` is beside `action`."""
    used = {at for places in roles.values() for at in places}
    groups = USUAL[role].split()
    return [
        at for at, name in enumerate(header) if at not in used and any(_named_after(name, g) for g in groups)
    ]


def looks_related(name: str) -> bool:
    marks = f"{USUAL['end']} {USUAL['start']}".split()
    return plain(name) in marks or any(map(_RELATED.match, re.split(r"[\s_./-]+", name.casefold())))
