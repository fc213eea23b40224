import http.server
import io
import tarfile
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest

import zoo
from benchmarks import tasks
from zoo.datasets import physionet
from zoo.estimators.rule import FeatureRule


def test_physionet(public_data):
    data = zoo.datasets.physionet2012(public_data / "physionet2012", "a")
    assert (data.shape, data.labels.sum(), (data.lengths == 0).sum()) == ((4000, 48, 37), 554, 3)
    inputs = {*data.static_names, *(name for own in data.channels.values() for name in own)}
    assert not inputs & {"SAPS-I", "SOFA", "Length_of_stay", "Survival", "In-hospital_death"}
    assert np.nanmin(data.values) >= 0 <= np.nanmin(data.static)


def test_activity_and_heartbeats(public_data):
    data = zoo.datasets.sp_sw_har(public_data / "sp_sw_har")
    assert (len(set(data.labels)), len(set(data.groups)), data.modalities) == (
        5,
        23,
        {"phone": 6, "watch": 6},
    )
    pairs = zoo.datasets.gudb(public_data / "gudb")
    assert (len(pairs), len(pairs.recordings)) == (225, 150)
    assert FeatureRule().fit(pairs).rule_ == "higher mean_nn"
    assert len(set(zoo.datasets.meditation(public_data / "physionet_meditation").groups)) == 12


def test_downloads_happen_on_request_and_once(tmp_path, monkeypatch, capsys):
    record = (
        b"Time,Parameter,Value\n00:00,Height,-1\n00:00,Age,50\n"
        b"00:10,HR,60\n00:50,HR,70\n02:00,pH,7.4\n"
    )
    with tarfile.open(tmp_path / "set-a.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("set-a/1.txt")
        member.size = len(record)
        archive.addfile(member, io.BytesIO(record))
    (tmp_path / "Outcomes-a.txt").write_text("RecordID,In-hospital_death\n1,1\n")
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(physionet, "URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    try:
        with pytest.raises(FileNotFoundError, match="download=True"):
            zoo.datasets.physionet2012()
        data = zoo.datasets.physionet2012(download=True)
    finally:
        server.shutdown()
        server.server_close()
    assert physionet.CREDIT in capsys.readouterr().err
    assert (data.lengths[0], data.values[0, 0]) == (3, 65)
    assert zoo.datasets.physionet2012().fingerprint() == data.fingerprint()


def assert_cut_from(data, row, name, signal, start, end):
    """The window holds the readings from `start` up to, but without, `end`."""
    inside = signal[(signal.index >= start) & (signal.index < end)]
    expected = pd.DataFrame(inside).to_numpy(np.float32)
    np.testing.assert_array_equal(data[row].inputs()[name][0], expected)


def test_stress_windows_equal_those_cut_with_pandas(public_data):
    recordings, blocks = zoo.datasets.hongn_stress(public_data / "hongn_stress")
    data = zoo.windows(recordings, "30s", labels=blocks, signals=tasks.STRESS_SIGNALS)
    assert len(data) == 2172
    by_subject, length = {r.subject: r for r in recordings}, pd.Timedelta("30s")
    for row in range(0, len(data), 37):
        subject, end = data.groups[row], data.ends[row]
        (block,) = blocks.query("subject == @subject and start < @end <= end").itertuples()
        assert (block.label, (end - block.start) % length) == (data.labels[row], pd.Timedelta(0))
        for name in data.channels:
            assert_cut_from(data, row, name, by_subject[subject].signals[name], end - length, end)


def test_activity_windows_equal_those_cut_with_pandas(public_data):
    recordings, intervals = tasks.hapt()
    data = zoo.windows(recordings, 128 / 50, 64 / 50, labels=intervals)
    assert len(data) == 10_411
    signal = pd.concat([recording.signals["gyro"] for recording in recordings])
    for row in range(0, len(data), 101):
        end = data.ends[row] - 0.01
        assert_cut_from(data, row, "gyro", signal, end - 128 / 50, end)


def test_pulse_windows_equal_those_cut_with_pandas(public_data):
    recordings = zoo.datasets.bidmc(public_data / "bidmc")
    data = zoo.windows(recordings, 16, labels="HR", signals=["PLETH"])
    assert (len(data), len(set(data.groups))) == (1590, 46)
    waves = np.concatenate([r.signals["PLETH"].iloc[:60_000] for r in recordings], dtype="f")
    np.testing.assert_array_equal(data.inputs()["PLETH"].ravel(), waves)
    rates = [r.signals["HR"].loc[0:479].groupby(lambda t: t // 16).mean() for r in recordings]
    np.testing.assert_allclose(data.labels, np.concatenate(rates), rtol=1e-6)


def test_sepsis_has_a_window_for_every_hour(public_data):
    data = tasks.sepsis_windows(zoo.datasets.physionet2019(public_data / "physionet2019"))
    assert (len(data), data.labels.sum(), data.lengths.max()) == (790_215, 17_136, 24)
