"""The least memory that a policy needs to imitate an expert who sees only part of the world."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bmem import exact, tasks
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.exact.certificate import Certificate
from bmem.exact.controller import Controller
from bmem.exact.model import certify_model, list_episodes
from bmem.formats.log import read_episodes
from bmem.formats.policy_graph import read_policy_graph
from bmem.formats.pomdp import read_pomdp
from bmem.formats.table import write_episodes
from bmem.models import PolicyGraph, Pomdp
from bmem.samples.certify import verify
from bmem.samples.estimate import estimate
from bmem.samples.infer import infer
from bmem.tasks.certify import certify

if TYPE_CHECKING:
    from bmem.measure.audit import audit

__all__ = [
    "Certificate",
    "Controller",
    "Episodes",
    "InputError",
    "PolicyGraph",
    "Pomdp",
    "audit",
    "certify",
    "certify_model",
    "estimate",
    "exact",
    "infer",
    "list_episodes",
    "read_episodes",
    "read_policy_graph",
    "read_pomdp",
    "tasks",
    "verify",
    "write_episodes",
]


def __getattr__(name: str) -> Any:
    """Load the heavier parts when they are first used."""
    if name == "audit":
        return import_module("bmem.measure.audit").audit
    if name in ("course", "learn", "measure", "probes", "runs", "show"):
        return import_module(f"bmem.{name}")
    raise AttributeError(f"module 'bmem' has no attribute {name!r}")
