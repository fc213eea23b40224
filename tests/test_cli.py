import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.helpers import python, stays, write_empatica
from tests.untidy import as_table, untidy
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
    assert len(run("models").out.splitlines()) == 14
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
    assert Path("demo-report/index.html").read_text().count("<img") == 9


def test_no_command_replaces_an_input_or_a_foreign_file(run):
    shutil.copy("stays.csv", "table.csv")
    before = Path("table.csv").read_bytes()
    assert "table.csv" in run(f"compare table.csv {FLAGS} --models rf --out .", status=2).err
    assert Path("table.csv").read_bytes() == before
    assert "both" in run("rank simulated_breathing --save r.zoo --out r.zoo", status=2).err
    assert not Path("r.zoo").exists()


def test_a_shifted_file_is_refused_unless_the_shift_is_real(run):
    run(f"fit stays.csv {FLAGS} --model gbdt --out m.zoo")
    stays().assign(temp=lambda frame: frame["temp"] * 1.8 + 32).to_csv("us.csv", index=False)
    assert "'temp' runs from" in run("predict m.zoo us.csv", status=2).err
    assert len(run("predict m.zoo us.csv --allow-shift").out.splitlines()) == 41


def test_tomorrows_number_from_a_long_table_is_predicted_and_explained(run):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=30)
    steps = rng.integers(1000, 9000, (10, 31))
    index = pd.MultiIndex.from_product([[f"0{n}" for n in range(10)], days], names=["who", "date"])
    columns = {"steps": steps[:, 1:].ravel(), "sleep": 300.5 + steps[:, :-1].ravel() / 50}
    pd.DataFrame(columns, index).assign(noise=rng.normal(size=300)).to_csv("days.csv")
    flags = "--id who --time date --label sleep --modality day=steps,noise"
    run(f"fit days.csv {flags} --window 3D --stride 1D --horizon 1D --model linear --out m.zoo")
    frame = pd.read_csv(io.StringIO(run("predict m.zoo days.csv").out), dtype={"who": str})
    assert list(frame) == ["who", "end", "coverage", "predicted"]
    first = frame.query("who == '00'")
    assert first["end"].tolist() == list(days[2:].astype(str))
    np.testing.assert_allclose(first["predicted"], 300.5 + steps[0, 3:] / 50, atol=15)
    explained = run("explain m.zoo days.csv --most 5 --importance channels.csv").out
    assert {"who", "end", "channel", "contribution"} < set(pd.read_csv(io.StringIO(explained)))
    assert pd.read_csv("channels.csv")["channel"][0] == "steps"


def test_empatica_folders_to_a_blend_and_a_row_a_window(run):
    recordings, labels = zoo.datasets.simulate_wrist(4, 10)
    for recording in recordings:
        write_empatica(recording, Path("wrists", recording.subject))
    labels.to_csv("labels.csv", index=False)
    flags = "--device empatica --window 30s --labels labels.csv"
    run(f"tune wrists {flags} --model linear --trials 1 --folds 2 --blend --out m.zoo")
    frame = pd.read_csv(io.StringIO(run("predict m.zoo wrists/S01 --device empatica").out))
    assert list(frame) == ["subject", "end", "coverage", "predicted", "p_calm", "p_stress"]
    assert frame["p_stress"][10:].mean() > frame["p_stress"][:10].mean() + 0.3


def test_ranked_windows_can_be_joined_back(run):
    recordings, _ = zoo.datasets.simulate_wrist(3, 10)
    beats = pd.concat({r.subject: r.signals["ibi"] for r in recordings}, names=["who", "time"])
    table = beats.rename("ibi").reset_index()
    table = table.assign(part=table["time"].dt.minute // 5)
    table.assign(rating=table["part"]).to_csv("beats.csv", index=False)
    flags = "--subject who --condition rating --recording part --value ibi --time time --unit s"
    frame = pd.read_csv(io.StringIO(run(f"rank beats.csv {flags} --seconds 40 --folds 0").out))
    assert {"recording", "start"} < set(frame)
    assert not frame.duplicated(["subject", "recording", "start"]).any()


@pytest.mark.parametrize("stamping", ["jitter", "packets", "whole seconds"])
def test_the_command_cuts_a_table_as_the_library_cuts_its_recording(run, stamping):
    recording = untidy(3, stamping, "Europe/London")
    as_table(recording).to_csv("a.csv", index=False)
    edges = recording.start + pd.to_timedelta([0, 33, 61, 88, 120], "s")
    labels = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "label": [0.5, 1.5, 0.7, 1.1]})
    labels.to_csv("labels.csv", index=False)
    flags = "--id id --time time --modality fast=fast --modality slow=slow --modality lab=lab"
    cutting = "--window 4s --stride 1s --labels labels.csv --label-at most"
    run(f"fit a.csv {flags} {cutting} --model linear --out m.zoo")
    data = zoo.windows(recording, "4s", "1s", labels=labels, label_at="most")
    expected = zoo.Regressor("linear", verbose=False).fit(data).predict_over(recording)
    found = pd.read_csv(io.StringIO(run("predict m.zoo a.csv").out))
    assert list(pd.to_datetime(found["end"], utc=True)) == list(expected["end"])
    np.testing.assert_allclose(found["predicted"], expected["prediction"], atol=1e-5)


def test_a_sensors_own_layout_is_read_by_flags(run):
    times = pd.date_range("2024-03-14", periods=900, freq="5min")
    cells = np.where(np.arange(900) % 50 == 0, "Low", (100 + np.arange(900) % 37).astype(str))
    rows = [f"{t:%d/%m/%Y},{t:%H:%M},{cell}" for t, cell in zip(times, cells, strict=True)]
    Path("cgm.csv").write_text("\n".join(rows))
    flags = "--header d,t,g --time d --time t --replace Low=40 --timezone Europe/Paris"
    cutting = "--modality g=g --label g --window 1h --horizon 30min"
    run(f"fit cgm.csv {flags} {cutting} --task regression --model linear --out m.zoo")
    found = pd.read_csv(io.StringIO(run("predict m.zoo cgm.csv").out))
    assert (len(found), found["end"][0]) == (75, "2024-03-14 00:55:00+01:00")
