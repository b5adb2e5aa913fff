"""Rolling windows: rings of steps, each step a tally and histograms for all of a model's series."""

from streameval.windows.model_windows import ModelWindows
from streameval.windows.segments import MISSING, OTHER, WHOLE, Series, SeriesBudget
from streameval.windows.span import STEPS, Span

__all__ = ["MISSING", "OTHER", "STEPS", "WHOLE", "ModelWindows", "Series", "SeriesBudget", "Span"]
