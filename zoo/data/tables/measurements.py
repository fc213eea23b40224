"""What a table says, read but not yet placed in time: its measurements and each id's facts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from zoo.data.categories import Columns, indicators
from zoo.data.cutting.timeline import StepLike, is_number, read_length
from zoo.data.limits import check_limit
from zoo.data.tables import cells
from zoo.data.tables.cells import without_empty_rows
from zoo.data.tables.table_file import column, find_column, fold, read_cells
from zoo.data.tables.times import Times, check_midnight, read_times
from zoo.errors import check_choice, listed, suggest
from zoo.files import PathLike


@dataclass
class Layout:
    """The keywords of `read_table` that say which column is what."""

    id: str
    modalities: Mapping[str, str | Sequence[str]]
    time: str | Sequence[str] | None = None
    time_unit: str | None = None
    timezone: str | None = None
    start: str | None = None
    replace: Mapping[str, float] | None = None
    label: str | None = None
    group: str | None = None
    static: str | Sequence[str] | None = None
    meta: PathLike | pd.DataFrame | None = None
    variable: str | None = None
    value: str | None = None
    step: StepLike | None = None
    spacing: StepLike | None = None
    duplicates: str = "error"
    categorical: str | Sequence[str] = ()
    absent: str = "error"
    dayfirst: bool | None = None
    decimal: str | None = None
    channels: dict[str, list[str]] = field(init=False)

    def __post_init__(self) -> None:
        given = self.modalities
        if not isinstance(given, Mapping) or not given or not all(given.values()):
            raise ValueError("`modalities` must map names to columns, such as {'vitals': ['hr']}.")
        if self.time is None and self.step is None:
            raise ValueError(
                "Name the `time` column. If there is none, give the `step` from one row to the "
                "next, such as '60s', and perhaps the first row's time as `start`."
            )
        if self.start is not None and self.time is not None:
            raise ValueError("`start` is for a table without a `time` column.")
        if "static" in given:
            raise ValueError("A modality can't be called 'static'.")
        if (self.variable is None) != (self.value is None):
            raise ValueError("A tall table needs both `variable` and `value`.")
        check_choice("duplicates", self.duplicates, ("error", "mean"))
        check_choice("absent", self.absent, ("error", "missing"))
        check_choice("decimal", self.decimal, (None, ".", ","))
        self.channels = {name: listed(columns) for name, columns in given.items()}
        inputs = pd.Index([*self.measured, *listed(self.static)])
        check_limit("modalities", len(given))
        check_limit("channels", len(inputs))
        if inputs.has_duplicates:
            raise ValueError(
                f"Column {inputs[inputs.duplicated()][0]!r} is listed twice among the inputs."
            )
        for name in listed(self.categorical):
            if fold(name) not in map(fold, inputs):
                raise ValueError(
                    f"`categorical` lists {name!r}, which is no input. {suggest(name, inputs)}"
                )

    @property
    def measured(self) -> list[str]:
        return [name for names in self.channels.values() for name in names]

    def check_label(self, past_allowed: bool) -> None:
        inputs = [*listed(self.static), *([] if past_allowed else self.measured)]
        if self.label is not None and fold(self.label) in map(fold, inputs):
            raise ValueError(
                f"The label {self.label!r} is also an input, which would give the answer away."
            )


def _replaced(column: pd.Series, words: Mapping[str, str]) -> pd.Series:
    numbers = cells.text_of(column).str.casefold().map(words)
    if numbers.isna().all():
        return column
    return column.astype(object).mask(numbers.notna(), numbers.astype(float))


class Measured(NamedTuple):
    """One listed column or variable: the table's rows that hold it, and its channels there."""

    rows: np.ndarray
    columns: Columns


class Table:
    """Attributes: `ids`; for each row its `owners` and `times`; `measured` by name; `static`."""

    def __init__(self, frame: pd.DataFrame, layout: Layout) -> None:
        self.layout, self.separator = layout, frame.attrs.get("separator", ",")
        if {layout.id, *listed(layout.time)} & (set(frame.index.names) - set(frame.columns)):
            frame = frame.reset_index()
        self.frame, keys = without_empty_rows(frame, layout.id)
        self.owners, ids = pd.factorize(keys.infer_objects(), sort=True)
        self.ids = ids.rename(layout.id)
        self._tables = [(self.frame, self.owners), *self._second_table()]
        self._read_inputs()
        self.time_name = " and ".join(listed(layout.time))
        self._time_cells = time_cells = self._read_time_cells()
        if layout.variable:  # other variables' rows may hold anything
            time_cells = time_cells.where(self.variables >= 0)
        runs = self.owners * (len(layout.measured) + 1) + self.variables
        if layout.time_unit and cells.looks_numeric(time_cells):  # even if they look like dates
            (numbers,) = cells.read_numbers([time_cells], layout.decimal, self.separator)
            self.times = Times(numbers, numbers, clock=False)
        else:
            times = read_times(time_cells, layout.dayfirst, layout.decimal, self.separator)
            self.times = times.in_zone(layout.timezone, runs)
        check_midnight(self.times, runs, time_cells)
        if self.times.monthly and layout.step and is_number(layout.step):
            layout.step = f"{float(str(layout.step)):g}M"
        for rows, _ in self.measured.values():
            if (untimed := np.isnan(self.times.absolute[rows])).any():
                row = self.frame.index[rows[untimed.argmax()]]
                raise ValueError(f"Row {row} has measurements but no {self.time_name!r}.")

    def _read_time_cells(self) -> pd.Series:
        layout = self.layout
        columns = [column(self.frame, name) for name in listed(layout.time)]
        if len(columns) == 1:
            return columns[0]
        if columns:  # a date, which may come with its midnight, and a time of day
            texts = [
                cells.text_of(part).str.replace(r" 00:00:00$|^0 days ", "", regex=True)
                for part in columns
            ]
            texts[-1] = texts[-1].mask((texts[-1] == "0 days") & (texts[0] != ""), "00:00")
            joined = texts[0].str.cat(texts[1:], sep=" ")  # type: ignore[arg-type]
            joined = joined.str.strip().rename(self.time_name)
            return joined.mask(np.any([text == "" for text in texts], axis=0), "")
        times = self.frame.groupby(self.owners).cumcount() * read_length(layout.step or 0, "step")
        if is_number(layout.step or 0):
            return times + float(layout.start or 0)
        durations = pd.to_timedelta(times, unit="s")
        return durations if layout.start is None else pd.Timestamp(layout.start) + durations

    def _second_table(self) -> list[tuple[pd.DataFrame, np.ndarray]]:
        meta, key = self.layout.meta, self.layout.id
        if meta is None:
            return []
        meta, names = without_empty_rows(
            meta if isinstance(meta, pd.DataFrame) else read_cells(meta, [key]), key
        )
        owners = self.ids.astype(str).get_indexer(pd.Index(names.astype(str)))
        if len(lacking := np.setdiff1d(np.arange(len(self.ids)), owners)):
            raise ValueError(f"The second table has no row for {key} {self.ids[lacking[0]]}.")
        return [(meta[owners >= 0], owners[owners >= 0])]

    def find(self, name: str) -> tuple[pd.Series, np.ndarray]:
        """A column of the main table or the second, and its rows' owners."""
        for table, owners in self._tables:
            if (found := find_column(table, name)) is not None:
                return found, owners
        known = [header for table, _ in self._tables for header in table.columns]
        raise ValueError(f"There is no column {name!r}. {suggest(name, known)}")

    def per_id(self, name: str, values: object, required: bool = False) -> pd.Series:
        """The one value that each id has among a column's `values`."""
        seen = pd.DataFrame({"owner": self.find(name)[1], "value": np.asarray(values)})
        seen = seen.dropna().drop_duplicates()
        if (again := seen["owner"].duplicated()).any():
            owner = seen["owner"][again].iloc[0]
            found = seen["value"][seen["owner"] == owner].tolist()[:3]
            advice = (
                " To predict it over time, give a `window`." if name == self.layout.label else ""
            )
            raise ValueError(
                f"{name!r} varies within {self.ids.name} {self.ids[owner]}: {found}.{advice}"
            )
        result = seen.set_index("owner")["value"].reindex(range(len(self.ids)))
        if required and result.isna().any():
            raise ValueError(f"{self.ids.name} {self.ids[result.isna()][0]} has no {name!r}.")
        return result.infer_objects()

    def read_labels(self, column: pd.Series) -> pd.Series:
        return cells.read_labels(column, self.layout.decimal, self.separator)

    def groups(self) -> np.ndarray | None:
        if (name := self.layout.group) is None:
            return None
        return self.per_id(name, cells.read_names(self.find(name)[0]), required=True).to_numpy()

    def rows_of(self, variable: str) -> np.ndarray:
        """In a tall table. Any spelling counts, unless another listed variable has it too."""
        spellings = [found for found in self._variable_rows if fold(found) == fold(variable)]
        if sum(fold(other) == fold(variable) for other in self.layout.measured) > 1:
            spellings = [found for found in spellings if found == variable]
        rows = [self._variable_rows[spelling] for spelling in spellings]
        return np.sort(np.concatenate([np.zeros(0, int), *rows]))

    def cells_of(self, name: str) -> tuple[np.ndarray, pd.Series]:
        """The rows and cells of a column, or in a tall table of a variable."""
        if not (self.layout.variable and self.layout.value):
            return np.arange(len(self.frame)), column(self.frame, name)
        rows = self.rows_of(name)
        return rows, column(self.frame, self.layout.value).iloc[rows]

    def _find_measured(self) -> dict[str, tuple[np.ndarray, pd.Series]]:
        """Also numbers each row's variable, with -1 for those that aren't listed."""
        layout, self.variables = self.layout, np.zeros(len(self.frame), int)
        if not layout.variable:
            return {name: self.cells_of(name) for name in layout.measured}
        names = cells.text_of(column(self.frame, layout.variable))
        self._variable_rows = names.groupby(names.to_numpy()).indices
        self.variables -= 1
        found = {name: self.cells_of(name) for name in layout.measured}
        for number, (name, (rows, _)) in enumerate(found.items()):
            self.variables[rows] = number
            if not len(rows) and layout.absent == "error":
                advice = suggest(name, self._variable_rows)
                raise ValueError(f"{layout.variable!r} never holds {name!r}. {advice}")
        return found

    def _read_inputs(self) -> None:
        layout, found = self.layout, self._find_measured()
        static = {name: self.find(name)[0] for name in listed(layout.static)}
        every = {name: column for name, (_, column) in found.items()} | static
        if layout.replace:
            words = {fold(word): str(number) for word, number in layout.replace.items()}
            every = {name: _replaced(column, words) for name, column in every.items()}
        coded = set(map(fold, listed(layout.categorical)))

        def holds_categories(name: str, column: pd.Series) -> bool:
            if fold(name) in coded:
                return True
            return (
                not cells.looks_numeric(column)
                if name in static
                else cells.looks_like_words(column)
            )

        self.categorical = [name for name in every if holds_categories(name, every[name])]
        numeric = [name for name in every if name not in self.categorical]
        numbers = cells.read_numbers([every[n] for n in numeric], layout.decimal, self.separator)
        read = dict(zip(numeric, numbers, strict=True))
        levels = {name: cells.read_categories(every[name]) for name in self.categorical}
        read |= {name: np.asarray(column) for name, column in levels.items()}
        self.static = pd.DataFrame({name: self.per_id(name, read[name]) for name in static})
        self.measured = {}
        for name, (rows, _) in found.items():
            filled = ~pd.isna(read[name])
            if name in levels and filled.any():
                columns = indicators(name, levels[name][filled])
            else:
                columns = Columns(read[name][filled, None].astype(float), [name], {})
            self.measured[name] = Measured(rows[filled], columns)

    def refuse_duplicate(self, name: str, row: int) -> NoReturn:
        raise ValueError(
            f"Duplicate time step: {self.layout.id} {self.ids[self.owners[row]]} has {name!r} at "
            f"{self.time_name} {self._time_cells.iloc[row]} again in row {self.frame.index[row]}. "
            "Remove it, or set duplicates='mean'."
        )

    def keywords(self) -> dict[str, object]:
        """What reads another table as this one was read."""
        layout = self.layout
        kept = ("id", "time", "variable", "value", "duplicates", "decimal")
        given = [name for name in ("time_unit", "timezone", "replace") if getattr(layout, name)]
        return {name: getattr(layout, name) for name in (*kept, *given)} | {
            "modalities": layout.channels,
            "static": listed(layout.static),
            "absent": "missing",
            "categorical": self.categorical,
            "dayfirst": layout.dayfirst if self.times.dayfirst is None else self.times.dayfirst,
        }
