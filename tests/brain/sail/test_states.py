import numpy as np

from brain.sail.clusters import Clusters
from brain.sail.states import Block, blocks_of, fuse, resample, split


def test_signals_are_resampled_2_to_1_and_images_4_to_1():
    signal, image = np.arange(8.0).reshape(4, 2), np.arange(32.0).reshape(4, 4, 2)
    np.testing.assert_allclose(resample(signal), (signal[::2] + signal[1::2]) / 2**0.5, rtol=1e-6)
    np.testing.assert_allclose(resample(image), image.reshape(2, 2, 2, 2, 2).sum(axis=(1, 3)) / 2, rtol=1e-6)
    assert resample(np.ones(5)).shape == (3,)


def test_a_state_is_the_input_with_the_resampled_state_of_the_level_below():
    episode = [{"word": each} for each in np.random.default_rng(0).normal(size=(3, 8, 13))]
    now, before = blocks_of(episode, "word", 2), blocks_of(episode[1:], "word", 1)
    assert [block.size - 1 for block in now] == [104, 52, 26]
    for older, newer in zip(before.values(), list(now.values())[1:], strict=True):
        np.testing.assert_allclose(resample(older[1:].reshape(-1, 13)).ravel(), newer[1:])


def test_an_absent_sense_is_zeros():
    layout = [Block("word", 0, 3), Block("thing", 0, 2)]
    parts = split(fuse({layout[1]: np.ones(2)}, layout), layout)
    assert [part.tolist() for part in parts.values()] == [[0, 0, 0], [1, 1]]


def test_clusters_average_their_visitors_and_forget_the_least_visited():
    clusters = Clusters(radius=0.5, capacity=2)
    ids = [clusters.learn(np.float32([x])) for x in (0.0, 0.2, 0.4, 5.0, 9.0, 5.0)]
    assert ids == [0, 0, 0, 1, 2, 3]
    np.testing.assert_allclose(clusters.centroid(np.float32([0.1])), [0.2], rtol=1e-6)
    assert clusters.centroid(np.float32([9.25])) == 9.25
