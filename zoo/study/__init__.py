"""Comparisons of models, and explanations."""

from zoo.study.classification import ClassificationResult, paper_variants
from zoo.study.comparison import compare, modality_worth, usual_models
from zoo.study.explaining import importance
from zoo.study.preferred import preferred_inputs
from zoo.study.ranking import RankingResult
from zoo.study.regression import RegressionResult

__all__ = [
    "ClassificationResult",
    "RankingResult",
    "RegressionResult",
    "compare",
    "importance",
    "modality_worth",
    "paper_variants",
    "preferred_inputs",
    "usual_models",
]
