"""Centred moments: all that a Gaussian component needs to know of its records."""

from dataclasses import dataclass, replace

import numpy as np

from trackwatch.arrays import Array, Floats, Ints

TINY = 1e-300
"""Stands in for the count of an empty component in a division."""


@dataclass(frozen=True)
class Moments:
    """The sufficient statistics of K components in d dimensions, with no regularisation."""

    counts: Floats
    """Shape (K,): the records behind each mean and covariance."""
    masses: Floats
    """Shape (K,): the records behind each weight. Below `counts` only after forgetting."""
    means: Floats
    """Shape (K, d)."""
    covariances: Floats
    """Shape (K, d, d), or (K, d) if diagonal."""

    @classmethod
    def of(cls, X: Floats, labels: Ints | None = None, *, diagonal: bool) -> "Moments":
        """Summarise the records of each label that occurs, or all of them as one component."""
        groups = [X] if labels is None else [X[labels == label] for label in np.unique(labels)]
        counts = np.array([len(group) for group in groups], dtype=float)
        means = np.array([group.mean(axis=0) for group in groups])
        centred = [group - mean for group, mean in zip(groups, means, strict=True)]
        covariances = [((c * c).sum(axis=0) if diagonal else c.T @ c) / len(c) for c in centred]
        return cls(counts, counts, means, np.array(covariances))

    @property
    def diagonal(self) -> bool:
        """Whether only the variances are kept."""
        return self.covariances.ndim == 2

    @property
    def variances(self) -> Floats:
        """Shape (K, d)."""
        return self.covariances if self.diagonal else self.covariances.diagonal(axis1=1, axis2=2)

    @property
    def parameters_each(self) -> int:
        """The number of free parameters in one component, with its weight."""
        d: int = self.means.shape[1]
        return 1 + d + (d if self.diagonal else d * (d + 1) // 2)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, which: Array | list[int]) -> "Moments":
        return Moments(*(values[which] for values in vars(self).values()))

    def joined(self, other: "Moments") -> "Moments":
        """These components, followed by the other's."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Moments(*(np.concatenate(pair) for pair in pairs))

    def without(self, *components: int) -> "Moments":
        """The other components, in their order."""
        return self[np.delete(np.arange(len(self)), components)]

    def with_component(self, index: int, new: "Moments") -> "Moments":
        """These components, with one of them replaced."""
        order = np.arange(len(self))
        order[index] = len(self)
        return self.joined(new)[order]

    def scaled(self, factor: float) -> "Moments":
        """The same components, as if from `factor` times as many records."""
        return replace(self, counts=self.counts * factor, masses=self.masses * factor)

    def pooled(self, other: "Moments") -> "Moments":
        """Component by component, the exact moments of both sets of records together."""
        counts = self.counts + other.counts
        share = other.counts / np.maximum(counts, TINY)
        step = other.means - self.means
        rho = self.per_covariance(share)
        covariances = (1 - rho) * (self.covariances + rho * self.outer(step))
        covariances += rho * other.covariances
        means = self.means + share[:, None] * step
        return Moments(counts, self.masses + other.masses, means, covariances)

    def outer(self, vectors: Floats) -> Floats:
        """Each component's vector times its transpose, in the shape of `covariances`."""
        return vectors**2 if self.diagonal else vectors[:, :, None] * vectors[:, None, :]

    def per_covariance(self, values: Floats) -> Floats:
        """Reshape one value a component so that it multiplies `covariances`."""
        return values.reshape(-1, *[1] * (self.covariances.ndim - 1))
