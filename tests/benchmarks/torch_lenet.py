"""LeNet-5 in PyTorch."""

import torch
from torch.nn import functional

from tests.networks.lenet import CODES


def convert_to_torch(network, vector):
    """Return a vector like `parameters` as PyTorch's weights, followed by its biases."""
    weights, biases = network.split(vector)
    c1, s2, c3, s4, c5, f6 = weights
    c1, c3, c5 = (kernel.transpose(3, 2, 0, 1) for kernel in (c1, c3, c5))
    arrays = [c1, s2, c3, s4, c5.reshape(120, -1), f6.T, *biases]
    return [torch.tensor(array.copy()) for array in arrays]


def pad_images(X):
    return functional.pad(torch.tensor(X).reshape(-1, 1, 28, 28), (2, 2, 2, 2), value=-0.1)


def scaled_tanh(a):
    return 1.7159 * torch.tanh(a * (2 / 3))


def subsample_maps(maps, coefficients, biases):
    sums = functional.avg_pool2d(maps, 2, divisor_override=1)
    return scaled_tanh(torch.addcmul(biases[:, None, None], sums, coefficients[:, None, None]))


def compute_f6(parameters, images):
    c1, s2, c3, s4, c5, f6 = parameters[:6]
    c1_bias, s2_bias, c3_bias, s4_bias, c5_bias, f6_bias = parameters[6:]
    h = scaled_tanh(functional.conv2d(images, c1, c1_bias))
    h = subsample_maps(h, s2, s2_bias)
    h = scaled_tanh(functional.conv2d(h, c3, c3_bias))
    h = subsample_maps(h, s4, s4_bias)
    h = scaled_tanh(functional.linear(h.flatten(1), c5, c5_bias))
    return scaled_tanh(functional.linear(h, f6, f6_bias))


def compute_distances(parameters, images):
    return (compute_f6(parameters, images)[:, None] - torch.tensor(CODES)).square().sum(dim=2)
