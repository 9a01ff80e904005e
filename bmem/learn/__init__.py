"""The paper's learner (§3.1, B.2) in `plain` PyTorch; an engine that trains many seeds of it; two of ours."""

from bmem.learn.carriers import Attention, Bypass, Code, Continuous, NonPersistent, Recurrent, Scaffold
from bmem.learn.data import Demonstrations
from bmem.learn.fitting import NotFitted
from bmem.learn.forecaster import forecast
from bmem.learn.labelled import Guided, Marginal
from bmem.learn.learner import Learner, Objective
from bmem.learn.objectives import (
    Forecast,
    FutureSufficiency,
    Identification,
    Imitation,
    InformedForecast,
    Inverse,
    Rate,
    Refinement,
    WholeForecast,
)
from bmem.learn.plain import CodeMemory, PlainLearner
from bmem.learn.policy import Agent, Policy, Trace, load
from bmem.learn.propagation import Propagation
from bmem.learn.stepwise import Teaching
from bmem.learn.training import train

__all__ = [
    "Agent", "Attention", "Bypass", "Code", "Continuous", "Demonstrations", "Forecast", "FutureSufficiency",
    "Identification", "Imitation", "InformedForecast", "Inverse", "Learner", "NonPersistent", "Policy",
    "Rate", "Recurrent", "Refinement", "Scaffold", "Trace", "WholeForecast", "forecast", "load", "train",
    "Guided", "Marginal", "Propagation", "Teaching", "Objective", "CodeMemory", "PlainLearner", "NotFitted",
]  # fmt: skip
