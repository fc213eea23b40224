"""The JSON inside an export that says what it takes and gives."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path

from zoo.files import PathLike, plain
from zoo.options import Options

FORMAT = 2
_NAME = "zoo.json"
_ONNX_KEY = "zoo"


def attach(export: Path, kind: str, facts: Mapping[str, object]) -> None:
    text = json.dumps(plain({"format": FORMAT, **facts}))
    if kind == "savedmodel":
        (export / "assets.extra").mkdir(exist_ok=True)
        (export / "assets.extra" / _NAME).write_text(text, encoding="utf-8")
    elif kind == "litert":  # as LiteRT's own metadata tools append files
        with zipfile.ZipFile(export, "a") as archive:
            archive.writestr(_NAME, text)
    else:
        import onnx

        model = onnx.load_model_from_string(export.read_bytes())
        onnx.helper.set_model_props(model, {_ONNX_KEY: text})
        export.write_bytes(model.SerializeToString())


def describe_export(path: PathLike) -> Options:
    """An export's inputs with their channels and levels, its classes and its threshold."""
    export = Path(path).expanduser()
    if export.is_dir():
        return dict(json.loads((export / "assets.extra" / _NAME).read_text(encoding="utf-8")))
    if zipfile.is_zipfile(export):
        with zipfile.ZipFile(export) as archive:
            return dict(json.loads(archive.read(_NAME)))
    import onnx

    entries = {
        e.key: e.value for e in onnx.load_model_from_string(export.read_bytes()).metadata_props
    }
    if _ONNX_KEY not in entries:
        raise ValueError(f"{export} has no description; export it again.")
    return dict(json.loads(entries[_ONNX_KEY]))
