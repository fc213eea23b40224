import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.helpers import python, stays
from zoo_cli.main import main

FLAGS = (
    "--id stay --time day --label outcome --modality vitals=hr,temp "
    "--modality activity=steps --static age,ward"
)
TOML = 'id = "stay"\ntime = "day"\nlabel = "outcome"\n[modalities]\nvitals = ["hr", "temp"]\n'


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    stays().to_csv("stays.csv", index=False)
    Path("columns.toml").write_text(TOML)

    def command(line, status=0):
        code, streams = main(line.split()), capsys.readouterr()
        assert code == status, streams.err
        return streams

    return command


def test_tune_predict_explain_export(run):
    assert (
        "Saved xlstm"
        in run(f"tune stays.csv {FLAGS} --trials 2 --epochs 2 --directory runs --out m.zoo").out
    )
    new = stays(2, seed=1).drop(columns="outcome").replace({"s00": "007", "s01": "=1+1"})
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    predictions = pd.read_csv(io.StringIO(run("predict m.zoo new.csv").out), dtype={"stay": str})
    assert list(predictions) == ["stay", "predicted", "p_home", "p_icu"]
    assert predictions["stay"].tolist() == ["007", "'=1+1"]
    model = zoo.load("m.zoo")
    expected = model.predict_proba(zoo.Sequences.from_frame(new, **model.columns_))
    np.testing.assert_allclose(predictions["p_icu"], expected[:, 1], atol=1e-6)
    assert "ROC AUC" in run("predict m.zoo stays.csv --label outcome --out p.csv").err
    run("explain m.zoo --steps 3 --out why.png")
    assert Path("why.png").read_bytes().startswith(b"\x89PNG")
    assert "agrees" in run("export m.zoo m.tflite").out


def test_models_fit_and_compare(run):
    assert len(run("models").out.splitlines()) == 12
    run("fit stays.csv --columns columns.toml --model rf --set trees=5 --positive home --out m.zoo")
    assert zoo.load("m.zoo").get_params()["trees"] == 5
    line = "compare stays.csv --columns columns.toml --models rf:trees=5 svm --folds 2 --out report"
    assert run(line).out == run(line).out
    assert Path("report/index.html").exists()


def test_rank_then_predict(run, breathing):
    beats = breathing.about.assign(rr=breathing.recordings.to_list()).reset_index().explode("rr")
    beats.to_csv("beats.csv", index=False)
    flags = (
        "--subject subject --condition condition --recording "
        "index --value rr --prefer calm,neutral,tense"
    )
    ranked = run(f"rank beats.csv {flags} --folds 2 --save r.zoo")
    assert "best single feature" in ranked.err
    means = pd.read_csv(io.StringIO(ranked.out)).groupby("condition")["score"].mean()
    assert means["calm"] > means["neutral"] > means["tense"]
    beats.drop(columns="condition").to_csv("new.csv", index=False)
    assert len(run("predict r.zoo new.csv").out.splitlines()) == len(breathing.recordings) + 1


def test_one_persons_export(run, fitted):
    fitted.save("m.zoo")
    Path("export").mkdir()
    Path("export/weight.csv").write_text(
        'Date,"Weight (kg)"\n' + "".join(f"2024-03-{day:02} 07:00:00,82\n" for day in range(1, 15))
    )
    answer = run("predict m.zoo export --device withings --target-kg 78 --height-cm 170")
    assert answer.out.splitlines()[1].startswith("me 2024-03-14,")
    assert "simulated" in answer.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit nowhere.csv --out m.zoo", "no file nowhere.csv"),
        ("fit stays.csv --out m.zoo", "--id, --time, --modality, --label"),
        (f"fit stays.csv {FLAGS} --out stays.csv", "is an input"),
        (f"fit stays.csv {FLAGS} --group patient --out m.zoo", "no column 'patient'"),
        (f"tune stays.csv {FLAGS} --budget 10 --out m.zoo", "too small"),
        ("predict stays.csv stays.csv", "not a zoo model"),
        ("rank simulated", "no pairs"),
    ],
)
def test_a_mistake_is_one_line(run, line, message):
    (only,) = run(
        line + ("" if line.startswith("predict") else " --quiet"), status=2
    ).err.splitlines()
    assert message in only


def test_help_is_light_and_errors_are_quiet(run):
    assert "keras" not in python("-X", "importtime", "-m", "zoo_cli", "fit", "--help").stderr
    failed = python(
        "-m",
        "zoo_cli",
        *f"fit stays.csv {FLAGS} --budget 10 --out m --quiet".split(),
        cwd=".",
        check=False,
    )
    assert (failed.returncode, len(failed.stderr.splitlines())) == (2, 1)


def test_demo(run):
    assert "On simulated data" in run("demo --sequences 120 --epochs 1").out
    assert Path("demo-report/index.html").read_text().count("<img") == 8
