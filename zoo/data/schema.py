"""The description of the input that a model keeps, and fitting new data to it."""

from dataclasses import dataclass, replace

import numpy as np

from zoo.data.categories import Categories, in_fitted_levels
from zoo.data.cutting.clocks import SAME_RATE
from zoo.data.cutting.heartbeats import filled_share, unit_seconds
from zoo.data.cutting.timeline import is_number, read_length
from zoo.data.cutting.window import Window
from zoo.data.fitted_beats import Beats, ticks_agree, with_beats
from zoo.data.intervals import Unit
from zoo.data.ranges import Ranges, check_not_blurred
from zoo.data.sequences import Sequences, numbered, samples_in
from zoo.data.tables.whole import step_mismatch
from zoo.data.tracks import Track, is_one_rate, shortened, trimmed
from zoo.errors import suggest
from zoo.options import Options


def _parts(data: Sequences) -> dict[str, tuple[Track, list[str]]]:
    parts = {name: (track, data.channels[name]) for name, track in data.tracks.items()}
    if data.static_names:
        parts["static"] = Track.of(data.static, np.ones(len(data), np.intp)), data.static_names
    return parts


@dataclass(frozen=True)
class Schema:
    channels: dict[str, list[str]]
    static_names: list[str]
    categories: Categories
    columns: Options | None  # `read_table`'s keywords, if the data came from a table
    longest: int
    rates: dict[str, float] | None
    window: Window | None
    ranges: dict[str, Ranges]  # for each modality, and "static"
    beats: dict[str, Beats]
    unit: Unit = "ms"  # in which a ranker's heartbeats are given

    @classmethod
    def of(cls, data: Sequences) -> "Schema":
        check_not_blurred(data.blurred)
        subjects = data.subject_numbers()
        ranges = {name: Ranges.fit(track, subjects) for name, (track, _) in _parts(data).items()}
        return cls(
            channels=data.channels,
            static_names=data.static_names,
            categories=data.categories,
            columns=data.columns,
            longest=max(1, data.shape[1]),
            rates=data.rates,
            window=data.window,
            ranges=ranges,
            beats={name: Beats.of(data.tracks[name]) for name in data.beats},
        )

    def covering(self, new: "Schema") -> "Schema":
        """For a model that has gone on to be trained on the `new` data."""
        ranges = {m: Ranges.covering(self.ranges.get(m), own) for m, own in new.ranges.items()}
        return replace(self, ranges=ranges)

    @property
    def most_steps(self) -> int:
        """Of a window. Fast clocks make some longer, which an export of fixed size can't follow."""
        return (
            max(self.longest, *map(self.window.size, self.window.rates))
            if self.window
            else self.longest
        )

    def align(self, data: Sequences) -> Sequences:
        """`data` in the fitted order: by name where both sides have names, else by position."""
        if list(data.channels.items()) != list(self.channels.items()):
            data = data.replace(tracks=self._tracks(data), channels=self.channels)
        if data.beats or self.beats:
            data = self._with_own_beats(data)
        self._check_time(data)
        own, theirs = (
            window and (window.whole, window.partial) for window in (self.window, data.window)
        )
        if theirs and own != theirs:  # the model knows sequences without their empty edges
            data = data.replace(tracks=trimmed(data.tracks, data.rates, self.window))
        if self.window and self.window.whole and data.window and data.shape[1] > self.most_steps:
            most = {name: samples_in(self.most_steps, pace) for name, pace in data.paces.items()}
            data = data.replace(tracks=shortened(data.tracks, most, data.window))
        if data.static_names != self.static_names:
            static = self._columns("static", data.static, data.static_names, data.categories)
            data = data.replace(static=static, static_names=self.static_names)
        same = data.rates == self.rates and data.categories == self.categories
        return data if same else data.replace(rates=self.rates, categories=self.categories)

    def coverage(self, aligned: Sequences) -> np.ndarray:
        """Of windows. Beats count too if they were steady: their gaps would look like calm."""
        steady = {name: own.unit for name, own in self.beats.items() if own.steady}
        shares = [filled_share(aligned.tracks[name], unit) for name, unit in steady.items()]
        return np.min([np.asarray(aligned.coverage), *shares], axis=0)

    def check_ranges(self, aligned: Sequences) -> None:
        """Refuse data that, as a whole, lacks a usual channel or lies far from the usual range."""
        if len(aligned) >= 3:
            subjects = aligned.subject_numbers()
            for name, (track, names) in _parts(aligned).items():
                if name in self.ranges:
                    self.ranges[name].check(track, subjects, names)

    def _with_own_beats(self, data: Sequences) -> Sequences:
        for name, beats in self.beats.items():
            if unit_seconds(data.tracks[name].values, beats.unit) != beats.unit:
                unit = "seconds" if beats.unit == 1 else "milliseconds"
                raise ValueError(f"The model's heartbeats {name!r} are in {unit}; these aren't.")
        if not (changed := set(data.beats) ^ set(self.beats)):
            return data.replace(beats=list(self.beats))
        if not (self.window and all(ticks_agree(data, self.window, name) for name in changed)):
            raise ValueError(
                f"The model has beats={list(self.beats)}, but this data has beats={data.beats}. "
                "Cut it with `model.windows`, or with the same `beats`."
            )
        return with_beats(data, list(self.beats), self.window.rates)

    def _check_time(self, data: Sequences) -> None:
        fitted, found = (
            (c or {}).get("step") or (c or {}).get("spacing") for c in (self.columns, data.columns)
        )
        if fitted and found:
            ratio = read_length(fitted, "step") / read_length(found, "step")
            if is_number(fitted) != is_number(found) or abs(ratio - 1) > SAME_RATE:
                raise step_mismatch(fitted, found)
        if self.rates and data.rates:
            for name, rate in self.rates.items():
                if abs(data.rates[name] / rate - 1) > SAME_RATE:
                    raise ValueError(
                        f"The model was fitted on {name!r} at a rate of {rate:g}, but here its "
                        f"rate is {data.rates[name]:g}. Cut windows with `model.windows`, or "
                        "resample."
                    )
        elif is_one_rate(self.rates) != data.one_rate:
            raise ValueError(
                f"The model has the rates {self.rates}, but the data has {data.rates}."
            )
        if self.window and data.window and self.window.length != data.window.length:
            raise ValueError(
                f"The model was fitted on windows of length {self.window.length:g}, but these "
                f"have {data.window.length:g}."
            )

    def _tracks(self, data: Sequences) -> dict[str, Track]:
        if lacking := [name for name in self.channels if name not in data.channels]:
            raise ValueError(
                f"Modality {lacking[0]!r} is missing. {suggest(lacking[0], data.channels)}"
            )
        if extra := [name for name in data.channels if name not in self.channels]:
            raise ValueError(
                f"The model has no modality {extra[0]!r}. {suggest(extra[0], self.channels)}"
            )
        tracks = {name: data.tracks[name] for name in self.channels}
        return {
            name: track.with_values(
                self._columns(name, track.values, data.channels[name], data.categories)
            )
            for name, track in tracks.items()
        }

    def _columns(
        self, name: str, values: np.ndarray, names: list[str], found: Categories
    ) -> np.ndarray:
        wanted = self.channels.get(name, self.static_names)
        noun = "features" if name == "static" else "channels"
        fitted = {
            column: levels
            for column, levels in self.categories.items()
            if levels[:1] and levels[0] in wanted
        }
        found = {
            column: levels for column, levels in found.items() if levels[:1] and levels[0] in names
        }
        given = in_fitted_levels(
            dict(zip(names, values.T, strict=True)), found, fitted, len(values)
        )
        for column in found.keys() & set(wanted):
            if not np.isnan(np.array([given[level] for level in found[column]])).all():
                raise ValueError(
                    f"{column!r} held numbers in training, but here it has {found[column][0]!r}."
                )
        order = _positions(name, wanted, list(given), noun)
        return np.array(list(given.values()), np.float32).reshape(len(given), len(values))[order].T


def _positions(name: str, wanted: list[str], given: list[str], noun: str) -> list[int]:
    unnamed = numbered(name, len(wanted)), [name]  # a Series is called after its signal
    named = given != numbered(name, len(given)) and wanted not in unnamed
    if named and (lacking := [item for item in wanted if item not in given]):
        raise ValueError(f"{name!r} lacks {lacking[0]!r}. {suggest(lacking[0], given)}")
    spare = name == "static" and given != numbered(name, len(given)) and (named or not wanted)
    if len(given) != len(wanted) and not spare:
        hint = " Arrays must be (sequences, time, channels)." if noun == "channels" else ""
        raise ValueError(
            f"{name!r} has {len(given)} {noun}, but the model has {len(wanted)}.{hint}"
        )
    return [given.index(item) for item in wanted] if named else list(range(len(wanted)))
