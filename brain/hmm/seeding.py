"""A start for the parameters that the user did not give."""

import numpy as np

from brain.hmm.family import Parameters, Recipe, require_probabilities
from brain.hmm.lanes import Flags, Floats


def checked(recipe: Recipe, given: Parameters) -> Parameters:
    """`given`, which may be incomplete, validated and in standard shapes."""
    if not given:
        return {}
    n_states = count_states(recipe, given)
    parameters = recipe.family.checked(given, n_states)
    for name, shape in (("startprob", (n_states,)), ("transmat", (n_states, n_states))):
        if name in given:
            parameters[name] = require_probabilities(f"{name}_", given[name], shape)
    if "state_ids" in given and len(given["state_ids"]) == n_states:
        parameters |= {name: given[name] for name in ("state_ids", "next_id")}
    return parameters


def count_states(recipe: Recipe, given: Parameters) -> int:
    """The order asked for, or if it is automatic that of `given`, or else 1."""
    names = ("startprob", "transmat", *recipe.family.letters.values())
    return recipe.n_states or next((len(np.atleast_1d(given[name])) for name in names if name in given), 1)


def has_emissions(recipe: Recipe, given: Parameters) -> bool:
    return all(name in given for name in recipe.family.letters.values())


def is_free(recipe: Recipe, given: Parameters) -> bool:
    """Whether several states are wholly the learner's to choose, and so to rearrange."""
    learns_all = {"t", *recipe.family.letters} <= {*recipe.learned}
    return learns_all and not given and not recipe.left_to_right and (recipe.n_states or 0) > 1


def with_chain(recipe: Recipe, given: Parameters) -> Parameters:
    """`given`, with even odds for the start and the moves that the topology allows, where it has none."""
    n_states = count_states(recipe, given)
    start, moves = np.ones(n_states), np.ones((n_states, n_states))
    if recipe.left_to_right:
        start, moves = np.eye(n_states)[0], np.eye(n_states) + np.eye(n_states, k=1)
    return {"startprob": start / start.sum(), "transmat": moves / moves.sum(axis=1, keepdims=True)} | given


def seeded(
    recipe: Recipe, given: Parameters, rows: Floats, starts: Flags, rng: np.random.Generator
) -> Parameters:
    """`given`, completed from `rows`."""
    parameters = with_chain(recipe, given)
    if has_emissions(recipe, given):
        return parameters
    n_states, labels = len(parameters["startprob"]), None
    if not np.tril(parameters["transmat"], -1).any():  # No way back: cut each sequence into equal parts.
        firsts = np.flatnonzero(starts)
        sequence = np.cumsum(starts) - 1
        lengths = np.diff(firsts, append=len(rows))
        labels = (np.arange(len(rows)) - firsts[sequence]) * n_states // lengths[sequence]
    return checked(recipe, recipe.family.seed(rows, n_states, labels, rng) | parameters)
