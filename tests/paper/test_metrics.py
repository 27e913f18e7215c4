import math

import numpy as np
import pytest
from sklearn import metrics

from trackwatch.paper.metrics import Confusion, published


def test_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    for damaged, flagged in rng.uniform(size=(5, 2, 130)) < 0.3:
        expected = {
            "precision": metrics.precision_score(~damaged, ~flagged),
            "accuracy": metrics.accuracy_score(damaged, flagged),
            "f1": metrics.f1_score(~damaged, ~flagged),
            "damage_f1": metrics.f1_score(damaged, flagged),
            "damage_recall": metrics.recall_score(damaged, flagged),
            "false_alarm_rate": flagged[~damaged].mean(),
        }
        found = Confusion.of(damaged, flagged).percentages()
        assert found == pytest.approx({name: 100 * share for name, share in expected.items()})


@pytest.mark.parametrize("scenario", ["A", "B", "A-B", "B-A"])
def test_the_published_counts_give_the_printed_metrics(scenario):
    values = published(scenario)
    false_alarms = round(1.15 * values["false_alarm_rate"])
    caught = round(0.15 * values["damage_recall"])
    counts = Confusion(115 - false_alarms, false_alarms, 15 - caught, caught)
    assert counts.percentages() == pytest.approx(values, abs=0.015)


def test_precision_is_undefined_if_nothing_is_called_healthy():
    assert math.isnan(Confusion(0, 115, 0, 15).percentages()["precision"])
