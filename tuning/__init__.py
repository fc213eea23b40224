"""Searches within a parameter budget, on KerasTuner."""

from tuning.hypermodel import XLSTMHyperModel
from tuning.method import search
from tuning.oracle import BudgetOracle
from tuning.result import SearchResult
from tuning.tuned import Tuned

__all__ = ["BudgetOracle", "SearchResult", "Tuned", "XLSTMHyperModel", "search"]
