import numpy as np

from brain.hmm.lanes import LANES, LOG_NEGLIGIBLE, exp, from_tiles, load, store, to_tiles, zeros
from brain.jit import kernel


@kernel
def exp_in_place(values):
    for i in range(0, len(values), LANES):
        store(values, (i,), exp(load(values, (i,))))


def test_exp_matches_numpy_down_to_the_negligible():
    x = np.linspace(LOG_NEGLIGIBLE + 1e-9, 0, 80_000)
    y = x.copy()
    exp_in_place(y)
    np.testing.assert_allclose(y, np.exp(x), rtol=2e-15)


def test_exp_of_the_negligible_is_zero():
    y = np.array([-np.inf, -1e300, -1e18, -800, -416, np.nan, 0, 0])
    exp_in_place(y)
    assert y.tolist() == [0] * 6 + [1, 1]


def test_tiles_round_trip_and_are_aligned():
    table = np.arange(33.0).reshape(11, 3)
    tiles = to_tiles(table)
    assert tiles[1, 2, 1] == table[9, 2]
    assert np.array_equal(from_tiles(tiles, 11), table)
    assert all(zeros(n).ctypes.data % 64 == 0 for n in range(1, 9))
