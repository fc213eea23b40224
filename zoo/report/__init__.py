"""Figures and the HTML report. Each `plot_*` returns a Matplotlib figure."""

from zoo.report import html
from zoo.report.architecture import architecture_table, plot_architecture
from zoo.report.data_plots import plot_overview, plot_preferred
from zoo.report.explanation_plots import plot_importance
from zoo.report.number_plots import plot_bland_altman, plot_predicted
from zoo.report.ranking_plots import plot_agreement, plot_conditions, plot_fold_scores
from zoo.report.score_plots import plot_calibration, plot_errors, plot_roc, plot_search, plot_worth
from zoo.report.time_plots import plot_over

__all__ = [
    "architecture_table",
    "html",
    "plot_agreement",
    "plot_architecture",
    "plot_bland_altman",
    "plot_calibration",
    "plot_conditions",
    "plot_errors",
    "plot_fold_scores",
    "plot_importance",
    "plot_over",
    "plot_overview",
    "plot_predicted",
    "plot_preferred",
    "plot_roc",
    "plot_search",
    "plot_worth",
]
