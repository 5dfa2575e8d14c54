import pytest
import torch
from torch.nn import functional

from asdsweep.frontends.wavenet import Stack, WaveNet


def settings(**changes):
    sizes = {"frames": 32, "layers": 3, "channels": 8, "bottleneck": 2, "kernel": 3, "heads": 2}
    return WaveNet(name="wavenet", loss="mse", epochs=1, windows_per_clip=1, **sizes | changes)


@pytest.mark.parametrize("kernel", [2, 3])
def test_a_gate_is_a_dilated_convolution(kernel):
    stack, x = Stack(8, settings(kernel=kernel)), torch.randn(5, 32, 8)
    assert stack.dilations == [1, 2, 4]
    weight = stack.gates[2].weight.view(16, kernel, 8).mT
    expected = functional.conv1d(x.mT, weight, stack.gates[2].bias, padding="same", dilation=4).mT
    torch.testing.assert_close(stack.gates[2](stack._taps(x, 4)), expected)


@pytest.mark.parametrize("conditioned", [True, False])
def test_only_the_id_gets_past_a_closed_bottleneck(conditioned):
    network = settings(conditioned=conditioned).network(mels=16, id_count=2, members=1)
    torch.nn.init.zeros_(network.module.narrow.weight)
    first, second, other_id = network(torch.randn(3, 32, 16), torch.tensor([[0, 0, 1]]))[0]
    torch.testing.assert_close(first, second)
    assert torch.allclose(first, other_id, atol=1e-6) != conditioned
