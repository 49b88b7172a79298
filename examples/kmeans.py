"""Centroid-free k-means on Ohno's three tasks: blobs, Iris, and the colors of a photo.

Run ``python examples/kmeans.py``. It needs matplotlib, and writes ``kmeans.png``.
"""

import matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_sample_image, make_blobs

from ketlearn.cluster import CentroidFreeKMeans

PHOTO = load_sample_image("china.jpg")[::4, ::4] / 255
TASKS = {
    "Blobs": (make_blobs(600, centers=5, random_state=3)[0], 5),
    "Iris": (load_iris().data, 3),
    "Photo": (PHOTO.reshape(-1, 3), 8),
}


def fit_task(task):
    """Return centroid-free k-means and exact k-means, fitted to a task."""
    X, k = TASKS[task]
    return [
        estimator_class(k, n_init=3, random_state=0).fit(X)
        for estimator_class in (CentroidFreeKMeans, KMeans)
    ]


if __name__ == "__main__":
    figure, panels = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
    for panel, (name, (X, k)) in zip(panels, TASKS.items(), strict=True):
        model, exact = fit_task(name)
        print(
            f"{name}: inertia {model.inertia_:.1f} with {model.shots_:.1e} shots, exact {exact.inertia_:.1f}"
        )
        panel.set_title(f"{name}, {k} clusters: {model.inertia_ / exact.inertia_:.3f} of exact inertia")
        if name == "Photo":
            panel.imshow(model.cluster_centers_[model.labels_].reshape(PHOTO.shape).clip(0, 1))
            panel.set_axis_off()
        else:
            panel.scatter(*X[:, -2:].T, c=model.labels_, s=10)
            panel.scatter(*model.cluster_centers_[:, -2:].T, color="red", marker="x")
    figure.savefig("kmeans.png", dpi=80)
