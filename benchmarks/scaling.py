"""Every estimator, reader and command on small and large simulated inputs."""

import contextlib
import io
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import in_new_process, peak_megabytes


def _seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def _row(title, job, inputs):
    job(inputs[0])  # loads kernels and traces
    print(f"| {title} | {' | '.join(f'{_seconds(job, own):.2f}' for own in inputs)} |", flush=True)


def _short(estimator):
    return estimator.set_params(verbose=False, **{"epochs": 2} if estimator.takes("epochs") else {})


def _estimators():
    import zoo

    sets = [zoo.datasets.simulate_weight_goals(n) for n in (200, 2000, 20_000)]
    for name in ("xlstm", "shlstm", "lstm", "dnn", "svm", "rf", "ghmm", "gbdt", "linear", "rocket"):
        own = _short(zoo.Classifier(name))
        _row(f"{name}: fit and predict", lambda data, own=own: own.fit(data).predict(data), sets)
    sets = [zoo.datasets.simulate_breathing(n) for n in (7, 70, 700)]
    for name in ("esn", "elm", "mlp", "rnn"):
        own = _short(zoo.Ranker(name))
        _row(f"{name}: fit and score", lambda pairs, own=own: own.fit(pairs).score(pairs), sets)


def _commands(folder):
    import zoo
    from zoo_cli.main import main

    sizes = (200, 2000, 20_000)
    for n in sizes:
        data = zoo.datasets.simulate_weight_goals(n)
        rows = np.repeat(np.arange(n), data.lengths)
        table = np.c_[rows, np.arange(len(rows)), data.labels[rows], data.values[:, [0, 2, 9]]]
        np.savetxt(folder / f"{n}.csv", table, "%.10g", ",", header="id,t,y,w,s,a", comments="")
        pairs = zoo.datasets.simulate_breathing(n // 28)
        beats = pairs.about.assign(rr=pairs.recordings.to_list()).reset_index().explode("rr")
        beats.to_csv(folder / f"rr{n}.csv", index=False)
    table = "{n}.csv --id id --time t --label y --modality w=w --modality rest=s,a --epochs 2"
    for line in (
        f"fit {table} --out m{{n}}.zoo",
        f"tune {table} --trials 2 --out t.zoo",
        f"compare {table} --models rf lstm --folds 2",
        "predict m{n}.zoo {n}.csv",
        "explain m{n}.zoo {n}.csv --most 20",
        f"fit {table} --task regression --out r.zoo",
        f"fit {table} --window 7 --stride 7 --out w{{n}}.zoo",
        "predict w{n}.zoo {n}.csv",
        "rank rr{n}.csv --subject subject --condition rating --recording index --value rr",
    ):

        def run(n, line=line):
            with (
                contextlib.chdir(folder),
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.redirect_stderr(io.StringIO()) as errors,
            ):
                assert main(line.format(n=n).split()) == 0, errors.getvalue()

        _row(f"zoo {line.replace(table, 'TABLE')[:40]}", run, sizes)


def _cohort(users=15_000, days=365):
    import pandas as pd

    import zoo
    from zoo.readers.daily import CHANNELS

    rng, start = np.random.default_rng(0), np.datetime64("2020-01-01")
    daily = pd.DataFrame(rng.normal(80, 0.2, (users * days, len(CHANNELS))), columns=CHANNELS)
    daily["user"] = np.repeat(range(users), days)
    daily["date"] = start + np.tile(range(days), users)
    daily = daily[rng.random(len(daily)) < 0.97]
    profiles = pd.DataFrame({"user": range(users), "height_cm": 170, "gender": "f", "age": 40})
    goals = [
        profiles[["user"]].assign(date=start + day, target_kg=70 + day / 99) for day in (0, 300)
    ]
    seconds = _seconds(zoo.datasets.build_cohort, daily, profiles, pd.concat(goals))
    print(f"| cohort of {users:,} users, a year each | {seconds:.0f} s |", flush=True)


def _write_health_export(path, size=10**9):
    device = "&lt;&lt;HKDevice&gt;, name:Made up, manufacturer:Nobody, model:None, software:1.0&gt;"
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("export.xml", "w") as file,
    ):
        written, stamp = file.write(b"<HealthData>"), np.datetime64("2015-01-01T00:00:00")
        while written < size:
            stamps = np.datetime_as_string(stamp + 60 * np.arange(10_000))
            records = (
                f'<Record type="HKQuantityTypeIdentifierStepCount" sourceName="{source}" '
                f'device="{device}" unit="count" startDate="{own} +0000" '
                f'endDate="{own[:-2]}50 +0000" value="12"/>\n'
                for own in stamps.tolist()
                for source in ("Watch", "Phone")
            )
            written, stamp = written + file.write("".join(records).encode()), stamp + 600_000
        file.write(b"</HealthData>")


def _read_health_export(path):
    import zoo

    before = peak_megabytes()
    seconds = _seconds(partial(zoo.datasets.apple_health, timezone="UTC"), path)
    memory = f"{peak_megabytes() - before:.0f} MB above the {before:.0f} MB of `import zoo`"
    print(f"| Apple Health, 1 GB of steps | {seconds:.0f} s, {memory} |", flush=True)


def scaling():
    """Seconds for about 200, 2,000 and 20,000 sequences or pairs; a large cohort and export."""
    with tempfile.TemporaryDirectory() as name:
        in_new_process(_estimators)
        in_new_process(_commands, Path(name))
        in_new_process(_cohort)
        _write_health_export(Path(name, "export.zip"))
        in_new_process(_read_health_export, Path(name, "export.zip"))
