"""The default network."""

import pytest
import torch

from bunny_envs.agents.policies.tensors import forward


@pytest.mark.parametrize("rows", [0, 1, 32, 45])
def test_bfloat16_gives_the_outputs_and_gradients_of_float32_for_any_number_of_rows(rows):
    generator = torch.Generator().manual_seed(rows)
    shapes = [(rows, 6), (5, 6), (5,), (3, 5), (3,)]
    # Small whole numbers, which both types hold exactly.
    inputs, *parameters = (torch.randint(-1, 2, shape, generator=generator) for shape in shapes)

    def results(dtype):
        own = [each.to(dtype).requires_grad_() for each in parameters]
        outputs = forward(inputs.to(dtype), own, "relu")
        return [outputs, *(each.float() for each in torch.autograd.grad(outputs.sum(), own))]

    torch.testing.assert_close(results(torch.bfloat16), results(torch.float32), rtol=0, atol=0)
