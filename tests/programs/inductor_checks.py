"""torch.compile's suite compares each operator with its eager self, on samples that PyTorch
installs. This does so for some that reduce, normalize or scatter."""

import sys
import time
import types
import unittest

import torch

# The samples' module takes only a base class from this package, which PyTorch does not require.
sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)

OPERATORS = {"sum", "prod", "argmax", "any", "logsumexp", "softmax", "index_add",
             "scatter_add", "nn.functional.layer_norm", "nn.functional.group_norm",
             "nn.functional.cross_entropy"}

# Long enough for every change of the quota.
SECONDS = 1.5


def largest_samples():
    from torch.testing._internal.common_methods_invocations import op_db
    for operator in op_db:
        if operator.name in OPERATORS and not operator.variant_test_name:
            samples = sorted(operator.sample_inputs("cpu", torch.float64),
                             key=lambda sample: -sample.input.numel())
            yield from ((operator.op, sample.input, sample.args, sample.kwargs)
                        for sample in samples[:2])


def run_all(calls):
    return [operator(first, *rest, **named) for operator, first, rest, named in calls]


calls = list(largest_samples())
assert len(calls) == 2 * len(OPERATORS)
compiled = torch.compile(run_all, fullgraph=True, options={"cpp.min_chunk_size": 1})
expected = run_all(calls)
compiled(calls)
end = time.monotonic() + SECONDS
while time.monotonic() < end:
    torch.testing.assert_close(compiled(calls), expected)
