"""The numerics under `OnlineGaussianMixture`, which need no scikit-learn."""
