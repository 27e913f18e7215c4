"""What can become of one train at one area."""

from enum import IntEnum

import numpy as np

from trackwatch.arrays import Array


class Outcome(IntEnum):
    """The values are stored, so they never change."""

    NORMAL = 0
    ABNORMAL = 1
    UNFAMILIAR = 2
    """Abnormal, but at a speed or load that the area has not seen."""
    UNSCORED = 3
    MISFIT = 4
    """A known train, whose waveform here is not its standard signal."""
    UNKNOWN_TRAIN = 5
    CHANGED_SPEED = 6
    CUT_SHORT = 7
    CLIPPED = 8
    STUCK = 9
    NOISY = 10
    QUIET = 11
    """The channel was recorded, and shows no passage."""
    FLAT = 12
    """The channel was recorded, and holds one value or none."""
    ABSENT = 13
    """The channel was not recorded."""


_DESCRIPTIONS = {
    Outcome.NORMAL: ("normal", ""),
    Outcome.ABNORMAL: ("abnormal", "departs from the healthy passages of its train type"),
    Outcome.UNFAMILIAR: ("abnormal", "departs from the healthy passages, at a new speed or load"),
    Outcome.UNSCORED: ("unscored", "too few healthy passages of its train type to compare it with"),
    Outcome.MISFIT: ("unusable", "does not fit the standard signal of its train type"),
    Outcome.UNKNOWN_TRAIN: ("unusable", "fits no known train type"),
    Outcome.CHANGED_SPEED: ("unusable", "the train braked or accelerated"),
    Outcome.CUT_SHORT: ("unusable", "part of it was not recorded"),
    Outcome.CLIPPED: ("unusable", "the channel clipped"),
    Outcome.STUCK: ("unusable", "the channel stuck at one value"),
    Outcome.NOISY: ("unusable", "the channel is noisy"),
}
STATUSES: Array = np.array([status for status, _ in _DESCRIPTIONS.values()], dtype=object)
"""A passage's status, by outcome."""
REASONS: Array = np.array([reason for _, reason in _DESCRIPTIONS.values()], dtype=object)
