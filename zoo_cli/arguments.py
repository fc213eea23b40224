"""The command line's grammar. It imports nothing heavy, so help is instant."""

import argparse
import ast
from pathlib import Path
from typing import NoReturn

RECORDING_SETS = ("hongn_stress", "physionet2019", "bidmc", "simulated_wrist")
SEQUENCE_SETS = (
    "physionet2012:a",
    "physionet2012:b",
    "physionet2012:c",
    "sp_sw_har",
    "simulated",
    *RECORDING_SETS,
)
PAIR_SETS = ("gudb", "meditation", "simulated_breathing")
DAILY_DEVICES = ("withings", "fitbit", "apple_health")
WINDOW_KEYS = (
    "window",
    "stride",
    "horizon",
    "labels",
    "min_coverage",
    "partial",
    "label_at",
    "beats",
)
SEQUENCE_KEYS = (
    *("id", "time", "modalities", "label", "group", "static", "categorical", "meta", "variable"),
    *("value", "step", "duplicates", "absent", "dayfirst", "decimal", "encoding", "sheet"),
    *("time_unit", "timezone", "start", "header", "replace"),
    *WINDOW_KEYS,
)
PAIR_KEYS = (
    *("subject", "condition", "recording", "value", "time", "prefer", "kind", "unit", "seconds"),
    *("encoding", "sheet"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"zoo: error: {message} (see {self.prog} --help)\n")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def literal(text: str) -> object:
    """A number, None, True or a list if it reads as one, and otherwise the text."""
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value


def _add_data(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    sets = ", ".join(SEQUENCE_SETS + PAIR_SETS)
    kinds = "a CSV, TSV, xlsx, Parquet or .ts file, a folder or pattern with a file a subject"
    parser.add_argument("data", nargs="?" if optional else None, help=f"{kinds}, or one of: {sets}")
    add = parser.add_argument_group("named data sets").add_argument
    add("--folder", type=Path, help="where the publisher's files are")
    add("--download", action="store_true", help="fetch them from the publisher")
    add = parser.add_argument_group("a table of sequences").add_argument
    add("--columns", type=Path, metavar="TOML", help="a file with any of the settings below")
    add("--id", help="the column that names a sequence")
    add(
        "--time",
        action="append",
        help="the column of dates, times or step numbers; twice for a date and a time",
    )
    add("--time-unit", help="of times that are numbers, such as ms; Unix times don't need one")
    add("--start", help="without a time column, the first row's time; rows are one --step apart")
    add("--header", type=names, metavar="COL,COL", help="the columns' names, if no row has them")
    add("--replace", action="append", type=assignment, metavar="WORD=NUMBER", help="such as Low=40")
    add(
        "--modality",
        dest="modalities",
        action="append",
        type=assignment,
        metavar="NAME=COL,COL",
        help="repeat for each modality",
    )
    add("--label", help="the outcome's column")
    add("--group", help="the subject's column, if a subject has several sequences")
    add("--static", type=names, metavar="COL,COL", help="columns with one value a sequence")
    add("--categorical", type=names, metavar="COL,COL", help="columns whose numbers are codes")
    add("--meta", type=Path, metavar="TABLE", help="a second table with labels or static features")
    add("--variable", help="in a tall table, the column of measurement names")
    add("--value", help="in a tall table or a table of recordings, the column(s) of values")
    add("--step", help="bin times at this step, such as 1h or 60")
    add("--duplicates", choices=("error", "mean"), help="what to do with repeated id and time")
    add(
        "--dayfirst",
        action=argparse.BooleanOptionalAction,
        help="whether 01/02/2024 is in February",
    )
    add(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="whether 1,234 is about one (,) or not (.)",
    )
    add(
        "--absent", choices=("error", "missing"), help="what to do if a tall table lacks a variable"
    )
    add("--encoding", help="if the text isn't UTF-8")
    add("--sheet", help="which sheet of a workbook")
    add = parser.add_argument_group("windows of long recordings").add_argument
    add("--window", help="their length, such as 30s or 14D; --label may then change over time")
    add("--stride", help="from one window to the next; default: their length")
    add("--horizon", help="how long after a window's end its label is read")
    add("--labels", type=Path, metavar="TABLE", help="subject, label, and start and end or time")
    add("--label-at", choices=("end", "mean", "most"), help="how a window's label is read")
    add(
        "--min-coverage", type=float, help="the least share of a window with readings; default: 0.7"
    )
    add("--beats", type=names, metavar="A,B", help='the heartbeats among the signals; "" for none')
    add("--partial", action="store_const", const=True, help="keep short windows at the start")
    add("--device", choices=("empatica", *DAILY_DEVICES), help="DATA is this device's export")
    add(
        "--signals",
        type=names,
        metavar="A,B",
        help="a device's or named set's inputs; default: all",
    )
    add("--timezone", help="such as Europe/Paris, where the data doesn't say")
    add = parser.add_argument_group("a table of recordings to rank").add_argument
    add("--subject", help="the subject's column")
    add("--condition", help="the column of conditions or ratings")
    add("--recording", help="the column that tells a condition's recordings apart")
    add(
        "--prefer",
        type=names,
        metavar="A,B",
        help="conditions, best first; alone, pre or post for the paper's layout",
    )
    add("--kind", choices=("rr", "features", "sequences"), help="default: rr")
    add("--unit", choices=("ms", "s", "peaks_ms", "peaks_s"), help="of RR; default: ms")
    add(
        "--seconds",
        type=float,
        help="cut RR recordings into windows this long; otherwise --time-limit",
    )


def _add_training(parser: argparse.ArgumentParser, one_model: bool = True) -> None:
    add = parser.add_argument
    if one_model:
        add("--model", help="default: xlstm, or esn for pairs; see `zoo models`")
    add("--task", choices=("classification", "regression"), help="default: by the labels")
    add("--budget", type=int, help="most parameters; default: the plain LSTM's count")
    add("--epochs", type=int, help="most epochs")
    add("--protocol", choices=("default", "paper"), default="default")
    add("--positive", help="the positive class; default: 1 or True, else the rarer")
    add(
        "--set",
        action="append",
        type=assignment,
        default=[],
        metavar="OPTION=VALUE",
        help="any option of the estimator",
    )
    add("--seed", type=int, default=0)
    add("--quiet", action="store_true", help="show no progress")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="zoo", description="Cross-modal LSTMs, fair baselines and heartbeat rankers."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, usage: str = "") -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=summary, usage=f"zoo {name} {usage} [options]"
        )

    command("models", "list the models")
    demo = command("demo", "tune and compare on a simulated cohort, and write a report")
    demo.add_argument("--out", type=Path, default=Path("demo-report"), help="default: demo-report")
    demo.add_argument("--sequences", type=int, default=1200, help="size of the cohort")
    demo.add_argument("--epochs", type=int, default=12, help="most epochs of each fit")

    fit = command("fit", "fit one model and save it", "DATA --out MODEL")
    tune = command("tune", "search within a budget and save the best model", "DATA --out MODEL")
    for saving in (fit, tune):
        saving.add_argument("--out", type=Path, required=True, help="the model file to write")
    tune.add_argument("--trials", type=int, help="default: 12, or all that fit in --time-limit")
    tune.add_argument("--time-limit", type=float, metavar="SECONDS", help="for the whole search")
    tune.add_argument("--blend", action="store_true", help="save the blend of trials and baselines")
    tune.add_argument(
        "--directory", type=Path, help="keeps the trials, so that the same command resumes"
    )
    tune.add_argument("--folds", type=literal, help="default: 4, or one holdout for large data")
    tune.add_argument("--workers", type=int, default=1, help="processes that run trials")
    tune.add_argument(
        "--search",
        action="append",
        type=assignment,
        default=[],
        metavar="OPTION=A,B",
        help="also search these values",
    )

    compare = command("compare", "cross-validate models on the same folds", "DATA")
    compare.add_argument(
        "--models", nargs="+", metavar="NAME", help="such as rf lstm xlstm:cross=A:k=10"
    )
    compare.add_argument("--folds", type=literal, default=10, help="a number, subjects or time")
    compare.add_argument("--test", metavar="DATA", help="a fixed test set, read like the first")
    compare.add_argument("--trials", type=int, help="tune every model inside each fold")
    compare.add_argument("--jobs", type=int, help="folds to run at once")
    compare.add_argument(
        "--out", type=Path, help="a folder for the report; the same command resumes"
    )

    rank = command(
        "rank", "learn a score from pairs, check it on held-out subjects, and print it", "DATA"
    )
    rank.add_argument("--folds", type=int, default=5, help="0 skips the check")
    rank.add_argument("--save", type=Path, metavar="MODEL", help="also write the fitted ranker")
    rank.add_argument("--out", type=Path, help="a CSV for the scores; default: standard output")
    for training in (fit, tune, compare, rank):
        _add_training(training, one_model=training is not compare)
        _add_data(training)

    predict = command("predict", "apply a saved model; with labels, also score it", "MODEL DATA")
    explain = command(
        "explain",
        "say what predictions rest on; without DATA, what a classifier prefers",
        "MODEL [DATA]",
    )
    export = command(
        "export", "convert to SavedModel, ONNX or LiteRT, and check the result", "MODEL OUT"
    )
    for loading in (predict, explain, export):
        loading.add_argument("model_file", type=Path, metavar="MODEL")
    predict.add_argument("--out", type=Path, help="a CSV; default: standard output")
    for applying in (predict, explain):
        _add_data(applying, optional=applying is explain)
        applying.add_argument(
            "--allow-shift", action="store_true", help="data unlike the training data is real"
        )
    explain.add_argument(
        "--importance", type=Path, metavar="FILE", help="a .csv or figure, by channel"
    )
    explain.add_argument("--most", type=int, default=100, help="sequences to explain; default: 100")
    explain.add_argument("--row", type=int, default=0, help="the sequence that a figure shows")
    add = predict.add_argument_group("a weight goal, for one person's daily export").add_argument
    add("--target-kg", type=float, help="the weight aimed at")
    add("--height-cm", type=float)
    add("--gender", choices=("f", "m"))
    add("--age", type=float)
    add("--weight-unit", choices=("kg", "lb"), help="if the export doesn't say")
    explain.add_argument(
        "--out", type=Path, help="a .png, .pdf, .svg or .csv; default: CSV on standard output"
    )
    explain.add_argument("--steps", type=int, default=10)
    explain.add_argument(
        "--penalty", type=float, help="smaller gives larger departures; the paper's is 5"
    )
    explain.add_argument(
        "--set", action="append", type=assignment, default=[], metavar="STATIC=VALUE"
    )
    export.add_argument(
        "out", type=Path, metavar="OUT", help="a .onnx or .tflite file, or a folder"
    )
    export.add_argument("--steps", type=int, help="fix the padded length")
    return parser
