"""Which groups of passages have a harmless cause, and which are suspect.

Three causes are harmless: another type of train, a corner of the ordinary variation, and a
second sensor in the batch. Whatever is too common to be damage is harmless too.
"""

from itertools import compress
from typing import Literal

import numpy as np
from scipy.fft import idct

from trackwatch.arrays import Bools, Floats
from trackwatch.models.damage.groups import STIFFNESS, Lenses, least_separation
from trackwatch.models.damage.subspace import Subspace
from trackwatch.models.damage.views import SILENCE

# Damage alters a train's waveform, but leaves it far more alike than this.
OTHER_TRAIN_CORRELATION = 0.7
OTHER_TRAIN_SHARE = 0.12
BUMP_SHARE = 0.1

# A corner has less than this share of the variance along the main axes of the other rows,
CORNER_VARIANCE = 0.25
# and lies at least this share of it off their centre.
CORNER_OFFSET = 0.1
# A gap in the record may cut it off from them, but no further than this.
CORNER_SEPARATION = 10.0
# A mark is new if this share of it lies outside the ordinary variation.
NOVEL_SHARE = 0.8
# No stretch of a drift stands as far apart as the first. Chance may reach the second.
CLEAR_SEPARATION = 6.5
DOUBTFUL_SEPARATION = 3.5

# A group does not show in the waveform if it is less separated and more alike than this.
VISIBLE_SEPARATION = 0.7
VISIBLE_CORRELATION = 0.99
# Chance groups stay under this in the waveform.
CLUMP_SEPARATION = 1.5

OTHER_SENSOR_SIZE = 10
# Of the waveform's RMS: about what the stiffness of the bed changes between neighbouring areas.
SLIGHT_CHANGE = 0.1


def sort_groups(
    groups: list[Bools], lenses: Lenses, max_damaged: float
) -> tuple[list[Bools], list[Bools]]:
    """The healthy groups and the suspect ones, of `groups` in order of falling size."""
    shapes = lenses.forms[0]
    healthy = groups[:1]
    minor: list[Bools] = []
    for group in groups[1:]:
        likeness = max(_likeness(shapes, group, other) for other in healthy)
        is_other_train = group.mean() >= OTHER_TRAIN_SHARE and likeness < OTHER_TRAIN_CORRELATION
        (healthy if is_other_train or group.mean() > max_damaged else minor).append(group)

    # If the minor groups are too many to be damage, then healthy passages come in clumps here.
    # A fault beside one chance group is not that.
    is_clumpy = sum(group.mean() for group in minor) > max_damaged and (
        len(minor) > 2 or all(lenses.separations(group)[0] > CLUMP_SEPARATION for group in minor)
    )
    suspect = []
    # The clearest first, since a suspect's mark must not count as ordinary variation.
    cleared = np.ones(len(shapes), bool)
    for group in sorted(minor, key=lambda group: -lenses.separations(group).max()):
        verdict = _judge(lenses, group, groups[0], cleared & ~group, is_clumpy=is_clumpy)
        if verdict == "suspect" or any(
            _is_part_of_fault(lenses, group, other) for other in minor if other is not group
        ):
            suspect.append(group)
            cleared &= ~group
        elif verdict == "main":
            healthy[0] = healthy[0] | group
        else:
            healthy.append(group)
    suspect.sort(key=lambda group: -group.sum())
    if len(suspect) > 1:
        everyone = np.any(suspect, axis=0)
        for place, group in enumerate(suspect):
            if _is_other_sensor(lenses, group, everyone & ~group, np.any(healthy, axis=0)):
                healthy.append(suspect.pop(place))
                break
    while sum(group.mean() for group in suspect) > max_damaged:
        # A doubtful group must not tip a real fault over the limit. Failing that, the largest goes.
        clarity = [lenses.separations(group).max() for group in suspect]
        healthy.append(suspect.pop(np.argmin(clarity) if min(clarity) < DOUBTFUL_SEPARATION else 0))
    return healthy, suspect


def _judge(
    lenses: Lenses, group: Bools, main: Bools, others: Bools, *, is_clumpy: bool
) -> Literal["suspect", "own shape", "main"]:
    """Whether a minor group is suspect, a healthy shape of its own, or part of the main one."""
    shapes = lenses.forms[0]
    shape = shapes[group].mean(axis=0)
    kin = others & (shapes @ shape > OTHER_TRAIN_CORRELATION * np.linalg.norm(shape))
    if kin.sum() < group.sum():
        return "own shape" if is_clumpy else "suspect"
    separations = lenses.separations(group)
    is_real = separations > least_separation(group.sum())
    # Clumps and drifts of healthy passages show in the waveform.
    if separations[0] < VISIBLE_SEPARATION and _likeness(shapes, group, main) > VISIBLE_CORRELATION:
        return "main" if is_clumpy and not is_real.any() else "suspect"
    is_corner = _is_corner(shapes, group, kin)
    if separations.max() > (CORNER_SEPARATION if is_corner else CLEAR_SEPARATION):
        return "suspect"
    real_forms = compress(lenses.forms, is_real)
    if not is_clumpy and any(_is_novel(form, group, kin) for form in real_forms):
        return "suspect"
    if is_corner:
        return "own shape"
    return "main" if is_clumpy else "suspect"


def _is_part_of_fault(lenses: Lenses, group: Bools, other: Bools) -> bool:
    """Whether two groups are one fault that was split, by load or speed for example."""
    *apart, joined = (lenses.separations(rows).max() for rows in (group, other, group | other))
    return bool(joined > max(*apart, CLEAR_SEPARATION))


def _likeness(shapes: Floats, group: Bools, other: Bools) -> float:
    """The correlation of two mean waveforms, as far as damage cannot spoil it.

    Low frequencies alone leave out ringing, and trimming leaves out a bump, however high.
    """
    pair = np.array([shapes[rows].mean(axis=0) for rows in (group, other)])
    waves = idct(pair)
    heights = np.abs(waves[0] - np.median(waves[0]))
    trimmed = waves[:, heights <= np.quantile(heights, 1 - BUMP_SHARE)]
    trimmed -= trimmed.mean(axis=1, keepdims=True)
    return max(_cosine(*pair[:, _own_band(pair[1], 0.9)]), _cosine(*trimmed))


def _is_novel(form: Floats, group: Bools, kin: Bools) -> bool:
    """Whether the group's mark is unlike the ways in which passages of its type differ anyway."""
    mark = _mark(form, group, kin)
    ordinary = mark @ _main_axes(form[kin], max(2, len(form) // 10))
    return bool(ordinary @ ordinary < (1 - NOVEL_SHARE) * mark @ mark)


def _is_corner(shapes: Floats, group: Bools, kin: Bools) -> bool:
    """Whether the group is one stretch of a drift, or of some other ordinary variation.

    A fault is not: it lies under all trains, so its passages vary as much as the others do.
    """
    along = shapes @ _main_axes(shapes[kin], 3)
    usual, own = along[kin].var(axis=0).sum(), along[group].var(axis=0, ddof=1).sum()
    offset = _mark(along, group, kin)
    return bool(own < CORNER_VARIANCE * usual and offset @ offset > CORNER_OFFSET * usual)


def _is_other_sensor(lenses: Lenses, group: Bools, others: Bools, healthy: Bools) -> bool:
    """Whether the group is the healthy part of a second sensor's passages, and `others` the rest.

    Its waveform then differs smoothly, and the others share that mark and add one of their own.
    Milder damage of their kind would point the same way as theirs, and damage of another kind
    would not show in them.
    """
    shapes = lenses.forms[0]
    change = _mark(shapes, group, healthy)
    smooth = change[_own_band(shapes[healthy].mean(axis=0), 0.99)]
    if (
        group.sum() < OTHER_SENSOR_SIZE
        or smooth @ smooth < 0.3 * change @ change
        or max(lenses.separations(rows)[0] for rows in (group, group | others)) < CLUMP_SEPARATION
    ):
        return False
    shared, further, parallel = [], [], []
    for form in lenses.forms:
        # Marks are compared in the metric of the healthy rows, where ordinary variation is small.
        residuals = Subspace(STIFFNESS, SILENCE)(form, np.empty((len(form), 0)), healthy).residuals
        own, theirs = residuals[group].mean(axis=0), residuals[others].mean(axis=0)
        size = max(own @ _mark(form, group, healthy), 1e-18)
        shared.append(own @ _mark(form, others, healthy) / size)
        further.append(theirs @ _mark(form, others, healthy) / size)
        parallel.append(_cosine(own, theirs - own))
    # Their own mark may cancel a slight one in the waveform, so then any one form will do.
    is_slight = np.linalg.norm(change) < SLIGHT_CHANGE
    is_shared = max(shared) > 0.5 if is_slight else np.median(shared) > 0.5 and shared[0] < 1.5
    return bool(is_shared and max(further) > 1.5 and max(parallel) < 0.7)


def _mark(form: Floats, group: Bools, healthy: Bools) -> Floats:
    mark: Floats = form[group].mean(axis=0) - form[healthy].mean(axis=0)
    return mark


def _main_axes(rows: Floats, count: int) -> Floats:
    """The leading principal axes, as columns of unit length; zero where the rows have no more."""
    centred = rows - rows.mean(axis=0)
    variances, mixes = np.linalg.eigh(centred @ centred.T)
    axes: Floats = centred.T @ mixes[:, -count:] / np.sqrt(variances[-count:].clip(1e-12))
    return axes


def _own_band(shape: Floats, share: float) -> slice:
    """The lowest frequencies that hold this share of a waveform."""
    return slice(np.searchsorted(np.cumsum(shape**2), share * shape @ shape) + 1)


def _cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / np.sqrt((one @ one) * (other @ other)).clip(1e-18))
