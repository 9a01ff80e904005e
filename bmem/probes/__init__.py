"""Probes for memory that is kept outside the policy: in what the robot sees, or in how it stands."""

from bmem.probes.checks import survey
from bmem.probes.leaks import body_memory, observation_leak

__all__ = ["body_memory", "observation_leak", "survey"]
