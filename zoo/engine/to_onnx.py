"""Converts a SavedModel, as a script of its own because tf2onnx disturbs TensorFlow's state.

Arguments: the SavedModel, and the file to write. tf2onnx's command would run all of its
optimisers, which takes minutes for a few modalities; ONNX Runtime optimises on loading.
"""

import copy
import sys
from pathlib import Path
from types import SimpleNamespace

import tensorflow as tf
from tf2onnx import optimizer, tf_loader, tfonnx
from tf2onnx.graph import Graph
from tf2onnx.onnx_opset import controlflow

OPSET = 17
_NEEDED_PASSES = {"identities": optimizer.IdentityOptimizer}  # loops are invalid without it


def _copy_without_parent(graph: Graph) -> Graph:
    """tf2onnx copies each loop's condition along with the whole model, twice for every LSTM."""
    return copy.deepcopy(graph, {id(graph.parent_graph): graph.parent_graph})


if __name__ == "__main__":
    controlflow.copy = SimpleNamespace(deepcopy=_copy_without_parent)
    definition, inputs, outputs, names = tf_loader.from_saved_model(
        sys.argv[1], None, None, return_tensors_to_rename=True
    )
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(definition, name="")
        converted = tfonnx.process_tf_graph(
            graph, opset=OPSET, input_names=inputs, output_names=outputs, tensors_to_rename=names
        )
    converted = optimizer.optimize_graph(converted, False, _NEEDED_PASSES)
    Path(sys.argv[2]).write_bytes(converted.make_model("crossmodal-zoo").SerializeToString())
