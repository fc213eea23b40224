"""In a forked child, everything gives a result or at once an error that names the fork."""

import json
import os

import pytest

from tests.helpers import python

WORKING = {"early_network", "boosting", "frozen_ranker", "save", "passed_on"}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_nothing_hangs_in_a_forked_child(tmp_path):
    run = python("-m", "tests.forked_jobs", tmp_path, OMP_NUM_THREADS="2")
    outcomes = json.loads(run.stdout.splitlines()[-1])
    assert {name for name, outcome in outcomes.items() if outcome == "result"} == WORKING
    for name in outcomes.keys() - WORKING:
        assert all(word in outcomes[name] for word in ("fork", "spawn", "joblib")), name
