import numpy as np

from brain.rows import Rows


def test_rows_behave_as_a_dictionary_of_vectors():
    rng, rows, expected = np.random.default_rng(0), Rows(), {}
    for id_ in rng.integers(0, 80, 600).tolist():
        if rng.random() < 0.6:
            expected[id_] = rng.random(3, np.float32).tolist()
            rows.set(id_, np.array(expected[id_], np.float32))
        else:
            expected.pop(id_, None)
            rows.discard(id_)
        assert (len(rows), id_ in rows) == (len(expected), id_ in expected)
        assert dict(zip(rows.ids, rows.matrix.tolist(), strict=True)) == expected
    assert rows.of(list(expected)).tolist() == list(expected.values())
