import numpy as np
import pytest

from trackwatch.models.damage.subspace import FREEDOM, Mean, Subspace


@pytest.mark.parametrize("width", [5, 60])
def test_each_row_of_the_core_is_rebuilt_as_by_a_ridge_fit_without_it(width):
    rng = np.random.default_rng(width)
    rows, conditions = rng.normal(size=(25, width)), rng.normal(size=(25, 1))
    core = np.arange(25) >= 3
    found = Subspace(0.7)(rows, conditions, core)

    distances = ((rows[core, None] - rows[core]) ** 2).sum(axis=2)
    ridge = 0.7 * np.median(np.sort(distances)[:, 1]) / 2
    free = np.sqrt(FREEDOM * ridge) * np.column_stack([np.ones(25), conditions])
    features = np.hstack([rows - rows[core].mean(axis=0), free])
    for place, row in enumerate(features):
        others = features[core & (np.arange(25) != place)]
        precision = np.linalg.inv(others.T @ others + ridge * np.eye(len(row)))
        leverage = np.sqrt(1 + ((others @ precision @ row) ** 2).sum())
        assert found.distances[place] == pytest.approx(row @ precision @ row)
        expected = ridge * (precision @ row)[:width] / leverage
        np.testing.assert_allclose(found.residuals[place], expected, atol=1e-8)


def test_a_learnt_row_shown_again_does_not_rebuild_itself():
    rows, conditions = np.random.default_rng(0).normal(size=(30, 80)), np.empty((30, 0))
    subspace = Subspace(1.0)
    learnt = subspace(rows, conditions, np.ones(30, bool))
    np.testing.assert_allclose(subspace(rows, conditions).residuals, learnt.residuals, atol=1e-8)


def test_a_mean_can_leave_each_row_out():
    mean = Mean(leave_out=True)
    values = np.array([1.0, 2, 6, 100])
    assert mean(values, values < 100).tolist() == [4, 3.5, 1.5, 3]
    assert mean(values, None).tolist() == [3]
