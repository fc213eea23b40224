"""The command line's grammar. It imports nothing heavy, so help is instant."""

import argparse
import ast
from pathlib import Path
from typing import Any, NoReturn

SEQUENCE_SETS = ("physionet2012:a", "physionet2012:b", "physionet2012:c", "sp_sw_har", "simulated")
PAIR_SETS = ("gudb", "meditation", "simulated_breathing")
DEVICES = ("withings", "fitbit", "apple_health")
SEQUENCE_KEYS = (
    *("id", "time", "modalities", "label", "group", "static", "categorical", "meta", "variable"),
    *("value", "step", "duplicates", "dayfirst", "decimal", "encoding", "sheet"),
)
PAIR_KEYS = (
    "subject",
    "condition",
    "recording",
    "value",
    "prefer",
    "kind",
    "unit",
    "seconds",
    "encoding",
    "sheet",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"zoo: error: {message} (see {self.prog} --help)\n")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def literal(text: str) -> Any:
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


def _add_data(parser: Any) -> None:
    sets = ", ".join(SEQUENCE_SETS + PAIR_SETS)
    parser.add_argument("data", help=f"a CSV, TSV, xlsx or Parquet table, or one of: {sets}")
    add = parser.add_argument_group("named data sets").add_argument
    add("--folder", type=Path, help="where the publisher's files are")
    add("--download", action="store_true", help="fetch them from the publisher")
    add = parser.add_argument_group("a table of sequences").add_argument
    add("--columns", type=Path, metavar="TOML", help="a file with any of the settings below")
    add("--id", help="the column that names a sequence")
    add("--time", help="the column of dates, times or step numbers")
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
    add(
        "--categorical",
        type=names,
        metavar="COL,COL",
        help="static columns whose numbers are codes",
    )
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
    add("--encoding", help="if the text isn't UTF-8")
    add("--sheet", help="which sheet of a workbook")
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
    add("--seconds", type=float, help="cut RR recordings into windows this long")


def _add_training(parser: Any, one_model: bool = True) -> None:
    add = parser.add_argument
    if one_model:
        add("--model", help="default: xlstm, or esn for pairs; see `zoo models`")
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

    def command(name: str, summary: str, usage: str = "") -> Any:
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
    for own in (fit, tune):
        own.add_argument("--out", type=Path, required=True, help="the model file to write")
    tune.add_argument("--trials", type=int, default=12)
    tune.add_argument(
        "--directory", type=Path, help="keeps the trials, so that the same command resumes"
    )
    tune.add_argument("--folds", type=int, help="score trials on folds instead of one holdout")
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
    compare.add_argument("--folds", type=int, default=10)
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
    for own in (fit, tune, compare, rank):
        _add_training(own, one_model=own is not compare)
        _add_data(own)

    predict = command("predict", "apply a saved model; with labels, also score it", "MODEL DATA")
    explain = command("explain", "find the sequences that a classifier prefers", "MODEL")
    export = command(
        "export", "convert to SavedModel, ONNX or LiteRT, and check the result", "MODEL OUT"
    )
    for own in (predict, explain, export):
        own.add_argument("model_file", type=Path, metavar="MODEL")
    predict.add_argument("--out", type=Path, help="a CSV; default: standard output")
    _add_data(predict)
    add = predict.add_argument_group("one person's device export, as DATA").add_argument
    add("--device", choices=DEVICES)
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
