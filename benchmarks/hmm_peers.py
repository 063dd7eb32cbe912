"""One pass of EM in each of the other HMM libraries, from the same parameters, ready to be timed.

pomegranate and dynamax keep their default single precision. Both are quickest on many short sequences at
once, so they get the samples cut that way, which spares them the long recursion that a stream needs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats

Job = Callable[[], object]
SEQUENCE_LENGTH = 100


def own_covars(model: GaussianHMM) -> Floats:
    covars = model.covars_
    return covars.copy() if model.covariance_type == "full" else np.diagonal(covars, axis1=1, axis2=2).copy()


def copied(source: GaussianHMM, model: Any) -> Any:
    model.startprob_, model.transmat_ = source.startprob_.copy(), source.transmat_.copy()
    model.means_, model.covars_ = source.means_.copy(), own_covars(source)
    return model


def hmmlearn_model(start: GaussianHMM) -> Any:
    from hmmlearn import hmm

    options = {"n_iter": 1, "init_params": "", "implementation": "scaling"}
    return copied(start, hmm.GaussianHMM(start.n_components, start.covariance_type, **options))


def hmmlearn(start: GaussianHMM, X: Floats) -> Job:
    model = hmmlearn_model(start)
    return lambda: copied(start, model).fit(X)


def pomegranate(start: GaussianHMM, X: Floats) -> Job:
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.hmm import DenseHMM

    torch.set_num_threads(1)

    def single(array: Floats) -> Any:
        return torch.tensor(array, dtype=torch.float32)

    batch = single(X.reshape(-1, SEQUENCE_LENGTH, X.shape[1]))
    states = [
        Normal(
            single(mean),
            single(covar),
            covariance_type=start.covariance_type,
            check_data=False,
            inertia=0.999,
        )
        for mean, covar in zip(start.means_, own_covars(start), strict=True)
    ]
    # Inertia keeps repeated passes near the start, as the other libraries are, at no cost.
    model = DenseHMM(
        states, single(start.transmat_), single(start.startprob_), check_data=False, inertia=0.999
    )

    def one_pass() -> None:
        model.summarize(batch)
        model.from_summaries()

    return one_pass


def dynamax(start: GaussianHMM, X: Floats, sequence_length: int = SEQUENCE_LENGTH) -> Job:
    import jax
    from dynamax import hidden_markov_model

    chain = {
        "initial_probs": start.startprob_,
        "transition_matrix": start.transmat_,
        "emission_means": start.means_,
    }
    if start.covariance_type == "full":
        model = hidden_markov_model.GaussianHMM(*start.means_.shape)
        given = chain | {"emission_covariances": start.covars_}
    else:
        model = hidden_markov_model.DiagonalGaussianHMM(*start.means_.shape)
        given = chain | {"emission_scale_diags": np.sqrt(own_covars(start))}
    parameters, properties = model.initialize(
        **{name: jax.numpy.array(array) for name, array in given.items()}
    )
    state = model.initialize_m_step_state(parameters, properties)
    batch = jax.numpy.array(X.reshape(-1, sequence_length, X.shape[1]))

    @jax.jit  # The body of `fit_em`'s loop, which would otherwise compile again at each call.
    def one_pass(parameters: Any, batch: Any) -> Any:
        statistics, _ = jax.vmap(lambda sequence: model.e_step(parameters, sequence))(batch)
        return model.m_step(parameters, properties, statistics, state)

    return lambda: jax.block_until_ready(one_pass(parameters, batch))


def dynamax_unbroken(start: GaussianHMM, X: Floats) -> Job:
    return dynamax(start, X, len(X))
