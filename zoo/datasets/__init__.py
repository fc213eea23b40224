"""Public data sets, device exports and simulators."""

from zoo.data.cohort import build_cohort
from zoo.datasets.activity import sp_sw_har
from zoo.datasets.apple_health import apple_health
from zoo.datasets.fitbit import fitbit
from zoo.datasets.heartbeats import gudb, meditation, simulate_breathing
from zoo.datasets.physionet import physionet2012
from zoo.datasets.weight_goals import simulate_weight_goals, simulate_weight_logs
from zoo.datasets.withings import withings

__all__ = [
    "apple_health",
    "build_cohort",
    "fitbit",
    "gudb",
    "meditation",
    "physionet2012",
    "simulate_breathing",
    "simulate_weight_goals",
    "simulate_weight_logs",
    "sp_sw_har",
    "withings",
]
