"""The measurement protocol: scores, gates and intervals for a policy's codes."""

from bmem.measure.audit import Audit
from bmem.measure.estimates import wilson
from bmem.measure.extraction import extract
from bmem.measure.scores import Score

__all__ = ["Audit", "Score", "extract", "wilson"]
