"""Public data sets and simulators, and the readers of device exports."""

from zoo.datasets.activity import sp_sw_har
from zoo.datasets.bedside import bidmc, physionet2019
from zoo.datasets.heartbeats import gudb, meditation, simulate_breathing
from zoo.datasets.physionet import physionet2012
from zoo.datasets.stress import hongn_stress, simulate_wrist
from zoo.datasets.weight_goals import simulate_weight_goals, simulate_weight_logs
from zoo.readers.apple_health import apple_health
from zoo.readers.cohort import build_cohort
from zoo.readers.empatica import empatica, empatica_recordings
from zoo.readers.fitbit import fitbit
from zoo.readers.uea import read_ts
from zoo.readers.withings import withings

__all__ = [
    "apple_health",
    "bidmc",
    "build_cohort",
    "empatica",
    "empatica_recordings",
    "fitbit",
    "gudb",
    "hongn_stress",
    "meditation",
    "physionet2012",
    "physionet2019",
    "read_ts",
    "simulate_breathing",
    "simulate_weight_goals",
    "simulate_weight_logs",
    "simulate_wrist",
    "sp_sw_har",
    "withings",
]
