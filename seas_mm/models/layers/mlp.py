"""The small MLP of the gates and the FMN."""

from torch import nn

from seas_mm.models.layers.initial import starts_as


def two_layer_mlp(channels: int, hidden: int) -> nn.Sequential:
    """Return linear, ReLU, linear."""
    return nn.Sequential(
        starts_as("fan_out", nn.Linear(channels, hidden)),
        nn.ReLU(),
        starts_as("fan_in", nn.Linear(hidden, channels)),
    )
