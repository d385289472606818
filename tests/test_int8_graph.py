import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper

from codesum.summarizers.int8_graph import _Graph


@pytest.mark.parametrize("size", [64, 577])
def test_the_largest_products_fit_the_sums_of_every_processor(tmp_path, size):
    weight = np.random.default_rng(0).standard_normal((32, size)).astype(np.float32)
    weight[0], weight[1] = 1, -1
    graph = _Graph()
    largest = graph.constant(np.full((8, size), 255, np.uint8))
    graph.output(graph.product(largest, weight, graph.constant(np.float32(1 / 127))))
    (rounded,) = (c for c in map(numpy_helper.to_array, graph.constants) if c.dtype == np.int8)
    # What x86 without VNNI would add up, whichever processor runs this test.
    sums = 255 * (rounded[:-1:2].astype(int) + rounded[1::2])
    assert np.abs(sums).max() <= np.iinfo(np.int16).max

    graph.save(tmp_path / "product.onnx")
    (found,) = onnxruntime.InferenceSession(tmp_path / "product.onnx").run(None, {})
    assert np.allclose(found, weight.sum(axis=1), rtol=0.02, atol=1)
