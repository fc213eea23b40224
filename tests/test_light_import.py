"""Keras and TensorFlow are imported only for a network."""

import pytest

from tests.helpers import python, stays

HEAVY = """
import sys
print(sorted({"keras", "keras_tuner", "tensorflow", "jax", "matplotlib"} & set(sys.modules)))
"""
WITHOUT_A_NETWORK = """
import pickle, tuning, zoo

table = zoo.read_table("stays.csv", id="stay", time="day", label="outcome", modalities={"v": "hr"})
recordings, labels = zoo.datasets.simulate_wrist(subjects=4, minutes=10)
windows = zoo.windows(recordings, "30s", labels=labels, signals=["acc", "ibi"])
for name in ("gbdt", "linear"):
    for data in (table, windows):
        zoo.Classifier(name).fit(data).save("model.zoo")
        model = pickle.loads(pickle.dumps(zoo.load("model.zoo")))
        model.predict_frame(data)
    model.predict_over(recordings[0])
    model.explain(windows[:1])
zoo.Regressor("linear").fit(windows, windows.coverage + windows.rows / 7).predict(windows)
zoo.hrv.features(zoo.datasets.simulate_breathing(2).recordings)
zoo.list_models(), zoo.allocate(), zoo.Classifier("xlstm").get_params(), zoo.Ranker().get_params()
"""
COMMANDS = """
from zoo_cli.main import main

columns = "--id stay --time day --label outcome --modality v=hr"
assert main(f"fit stays.csv {columns} --model gbdt --out model.zoo".split()) == 0
assert main("predict model.zoo stays.csv --out answers.csv".split()) == 0
"""


@pytest.mark.parametrize("script", [WITHOUT_A_NETWORK, COMMANDS], ids=["python", "commands"])
def test_reading_cutting_and_baselines_load_nothing_heavy(script, tmp_path):
    stays().to_csv(tmp_path / "stays.csv", index=False)
    assert python("-c", script + HEAVY, cwd=tmp_path).stdout.splitlines()[-1] == "[]"


def test_a_study_of_baselines_needs_no_keras():
    script = "import zoo; zoo.compare(['linear'], zoo.datasets.simulate_weight_goals(60), 2)"
    assert "keras" not in python("-c", script + HEAVY).stdout


def test_a_network_does_load_it():
    assert "keras" in python("-c", "import zoo; zoo.build('lstm')" + HEAVY).stdout
