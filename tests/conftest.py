import os
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if "PYTEST_XDIST_WORKER" in os.environ:  # spinning BLAS and OpenMP threads would starve the others
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

import zoo

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    if "ZOO_DATA" not in os.environ:
        pytest.skip("ZOO_DATA doesn't name a folder with the public data sets")
    return Path(os.environ["ZOO_DATA"])


@pytest.fixture(scope="session")
def cohort():
    return zoo.datasets.simulate_weight_goals(240, seed=1)


@pytest.fixture(scope="session")
def breathing():
    return zoo.datasets.simulate_breathing(16, 6)


@pytest.fixture(scope="session")
def fitted(cohort):
    return zoo.Classifier("xlstm", epochs=3, k=0, verbose=False).fit(cohort)
