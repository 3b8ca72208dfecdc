"""The terms that DCP and HSACC share, from their equations."""

import numpy as np
import torch
from scipy.special import softmax
from scipy.stats import entropy


def through(module, rows):
    return module(torch.as_tensor(rows)).detach().numpy()


def codes_and_errors(network, views):
    """Each view's code, and the mean squared error of its reconstruction."""
    parts = network.autoencoders
    codes = [softmax(through(encoder, rows), axis=1) for encoder, rows in zip(parts.encoders, views)]
    decoded = [through(decoder, code) for decoder, code in zip(parts.decoders, codes)]
    return codes, [np.mean((guess - rows) ** 2) for guess, rows in zip(decoded, views)]


def predicted(network, code, source, target):
    return through(network.predictors[network.routes.index((source, target))], code)


def prediction_error(network, codes, source, target):
    return np.mean((predicted(network, codes[source], source, target) - codes[target]) ** 2)


def information(first, second):
    """I(Z1; Z2) + 9 H(Z1) + 9 H(Z2), under the symmetric joint distribution."""
    joint = np.mean([np.outer(a, b) + np.outer(b, a) for a, b in zip(first, second)], axis=0) / 2
    margins = entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1))
    return margins - entropy(joint.ravel()) + 9 * margins
