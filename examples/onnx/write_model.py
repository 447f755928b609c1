"""Writes an ONNX policy for two-link. It is one linear layer that holds a PD law, in place of a trained network.

Usage: python write_model.py policy.onnx
"""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

JOINT_COUNT = 2
KP, KD = 8, 3

# The input is the goal, the position and the velocity, one after the other.
weights = np.kron([[KP], [-KP], [-KD]], np.eye(JOINT_COUNT)).astype(np.float32)
graph = helper.make_graph(
    [helper.make_node("MatMul", ["observation", "weights"], ["action"])],
    "policy",
    inputs=[helper.make_tensor_value_info("observation", TensorProto.FLOAT, [1, 3 * JOINT_COUNT])],
    outputs=[helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, JOINT_COUNT])],
    initializer=[numpy_helper.from_array(weights, "weights")],
)
# The runtimes lag behind the onnx package, so the file uses an earlier version of the format.
onnx.save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 21)]), sys.argv[1])
