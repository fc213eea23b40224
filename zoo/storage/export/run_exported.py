"""Runs an export in its own runtime, as a script that never imports zoo.

Arguments: format, the export, an .npz of inputs, and the .npy to write.
"""

import sys

import numpy as np


def run(kind: str, path: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
    if kind == "onnx":
        import onnxruntime

        return np.asarray(onnxruntime.InferenceSession(path).run(None, inputs)[0])
    if kind == "litert":
        from ai_edge_litert.interpreter import Interpreter

        runner = Interpreter(path).get_signature_runner()
        count = len(next(iter(inputs.values())))
        rows = [
            runner(**{name: x[row : row + 1] for name, x in inputs.items()}) for row in range(count)
        ]
        return np.concatenate([output for row in rows for output in row.values()])
    import tensorflow as tf

    loaded = tf.saved_model.load(path)
    (output,) = loaded.signatures["serving_default"](**inputs).values()
    return np.asarray(output)


if __name__ == "__main__":
    np.save(sys.argv[4], run(sys.argv[1], sys.argv[2], dict(np.load(sys.argv[3]))))
