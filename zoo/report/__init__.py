"""Figures and the HTML report. Each `plot_*` returns a Matplotlib figure."""

from zoo.report import html
from zoo.report.architecture import architecture_table, plot_architecture
from zoo.report.data_plots import plot_overview, plot_preferred
from zoo.report.ranking_plots import plot_agreement, plot_conditions, plot_fold_scores
from zoo.report.score_plots import plot_calibration, plot_errors, plot_roc, plot_search, plot_worth

__all__ = [
    "architecture_table",
    "html",
    "plot_agreement",
    "plot_architecture",
    "plot_calibration",
    "plot_conditions",
    "plot_errors",
    "plot_fold_scores",
    "plot_overview",
    "plot_preferred",
    "plot_roc",
    "plot_search",
    "plot_worth",
]
