import numpy as np

from brain.senses.depth import disparity, rough_disparity


def stereogram():
    """Random dots: a square 16 px apart before a wall 4 px apart. Returns left, right and the truth."""
    rng = np.random.default_rng(0)
    left, wall = np.kron(rng.integers(0, 256, (2, 64, 128)), np.ones((2, 2))).astype(np.uint8)
    right, truth = np.roll(wall, -4, axis=1), np.full(wall.shape, 4.0)
    wall[30:100, 100:180] = right[30:100, 84:164] = left[30:100, 100:180]
    truth[30:100, 100:180] = 16
    return wall, right, truth


def test_each_pixel_gets_its_disparity_even_where_one_camera_cannot_see_it():
    left, right, truth = stereogram()
    right_enough = np.abs(disparity(left, right) - truth) <= 1
    assert right_enough.mean() > 0.95
    assert right_enough[30:100, 88:100].mean() > 0.6
    assert right_enough[:, :32].mean() > 0.8


def test_rough_disparity_is_a_share_of_the_width():
    left, right, truth = stereogram()
    rough = rough_disparity(left, right)
    assert np.median(np.abs(rough * left.shape[1] - truth[::2, ::2])) < 0.5


def test_a_blank_wall_gives_finite_disparities():
    assert np.isfinite(disparity(*np.full((2, 40, 60), 128, np.uint8))).all()
