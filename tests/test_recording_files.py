"""Empatica and UEA files, written here with made-up values."""

import shutil

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.helpers import write_empatica


@pytest.mark.parametrize("dated", [False, True], ids=["unix", "dated"])
def test_empatica_folders_and_zips(tmp_path, dated):
    (source,), _ = zoo.datasets.simulate_wrist(1, 1)
    write_empatica(source, tmp_path / "S01", dated)
    packed = shutil.make_archive(tmp_path / "S01", "zip", tmp_path / "S01")
    for path in (tmp_path / "S01", packed):
        read = zoo.datasets.empatica(path)
        assert (read.subject, list(read.tags)) == ("S01", [source.start])
        for name, signal in source.signals.items():
            np.testing.assert_allclose(read.signals[name], signal, atol=1e-3)
            assert abs(read.signals[name].index - signal.index).max() < pd.Timedelta("1ms")
    assert len(zoo.datasets.empatica_recordings(tmp_path)) == 1
    assert zoo.datasets.empatica(packed, timezone="Europe/Paris").start.hour == 10


def test_a_damaged_empatica_file_is_named(tmp_path):
    (tmp_path / "EDA.csv").write_text("1709283600\nfast\n0.5\n")
    with pytest.raises(ValueError, match=r"EDA\.csv should be its rate"):
        zoo.datasets.empatica(tmp_path)


def test_uea_files_with_gaps_ragged_lengths_and_numbers(tmp_path):
    path = tmp_path / "made_up.ts"
    path.write_text(
        "# note\n@problemName x\n@classLabel true a b\n@data\n1,2,3:4,?,6:a\n7,8:9,10:b\n"
    )
    data = zoo.datasets.read_ts(path)
    assert (data.labels.tolist(), data.lengths.tolist()) == (["a", "b"], [3, 2])
    np.testing.assert_array_equal(data.values[:, 1], [4, np.nan, 6, 9, 10])
    path.write_text("@TARGETLABEL true\n@DATA\n1,2:0.5\n3,4:1.5\n")
    assert zoo.datasets.read_ts(path).labels.tolist() == [0.5, 1.5]
