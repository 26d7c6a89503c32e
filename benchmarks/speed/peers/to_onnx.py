"""Convert the members into one ONNX graph, which is quicker than a session for each."""

import sys
from pathlib import Path

import joblib
import numpy as np
import onnx
from onnx import compose, helper
from skl2onnx import to_onnx

folder = Path(sys.argv[1])
members = joblib.load(folder / "members.joblib")
width = members[0][0].n_features_in_
nodes, initializers, outputs, opsets = [], [], [], {}
for m, estimators in enumerate(members):
    names = []
    for e, estimator in enumerate(estimators):
        model = to_onnx(estimator, np.zeros((1, width), np.float32), options={"zipmap": False})
        graph = compose.add_prefix(model, f"m{m}e{e}_").graph
        nodes += [helper.make_node("Identity", ["x"], [graph.input[0].name]), *graph.node]
        initializers += graph.initializer
        names.append(graph.output[1].name)
        for opset in model.opset_import:
            opsets[opset.domain] = max(opsets.get(opset.domain, 0), opset.version)
    nodes.append(helper.make_node("Mean", names, [f"p{m}"]))
    outputs.append(helper.make_tensor_value_info(f"p{m}", onnx.TensorProto.FLOAT, None))
rows = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [None, width])
whole = helper.make_model(
    helper.make_graph(nodes, "members", [rows], outputs, initializers),
    opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
    ir_version=model.ir_version,
)
onnx.save(whole, folder / "members.onnx")
