"""Fits the weights of the linear model over n-grams."""

import numpy as np
from scipy import optimize, sparse, special

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.classify.grams import ORDER, Grams, scales
from unsnarl.models.encoders.base import Encoded, Encoder

MAX_WEIGHTS = 2**19
MAX_GRAM_LABELS = 16
"""More would leave each label too few buckets."""
PENALTY = 0.3
MAX_STEPS = 60

_BUCKETS_PER_TOKEN = 16


def fit_grams(encoder: Encoder, encoded: Encoded, targets: Ints, label_weights: Array) -> Floats:
    """Weights [buckets, labels], by logistic regression.

    An n-gram that the labels use at unlike rates is penalised less (after Wang and Manning, 2012).
    """
    n_buckets = min(MAX_WEIGHTS // len(label_weights), _BUCKETS_PER_TOKEN * len(encoded.ids))
    buckets, offsets = Grams(encoder).buckets(encoded, n_buckets)
    values = np.repeat(scales(offsets), ORDER * np.diff(offsets))
    counts = sparse.csr_array((values, buckets.T.ravel(), ORDER * offsets), (len(targets), n_buckets))
    counts.sum_duplicates()
    gold = np.eye(len(label_weights), dtype=np.float32)[targets]
    uses = (counts > 0).T @ gold + 1
    freedom = np.sqrt(np.ptp(np.log(uses / uses.sum(axis=0)), axis=1, keepdims=True))
    # Common n-grams would make the search zigzag; it runs on weights that are scaled to even that out.
    steps = (counts.power(2).sum(axis=0)[:, None] * freedom**2 / 20 + PENALTY) ** -0.5
    costs = label_weights[targets, None].astype(np.float32)

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(uses.shape) * steps
        logs = special.log_softmax(counts @ (weights * freedom).astype(np.float32), axis=1)
        slopes = counts.T @ (costs * (np.exp(logs) - gold)) * freedom + PENALTY * weights
        value = PENALTY * np.square(weights).sum() / 2 - (costs * gold * logs).sum(dtype=np.float64)
        return value, (slopes * steps).ravel()

    options = {"maxiter": MAX_STEPS, "maxcor": 5, "ftol": 1e-5}
    found = optimize.minimize(loss, np.zeros(uses.size), jac=True, method="L-BFGS-B", options=options)
    weights: Floats = (found.x.reshape(uses.shape) * steps * freedom).astype(np.float32)
    return weights
