"""Transfer learning from a quantum backbone, and the dressed circuit on the spirals of Mari et al. (2020).

Run ``python examples/transfer.py [SEEDS]``. It needs matplotlib, and writes ``transfer.png``.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import ketlearn as kl
from ketlearn.transfer import TransferClassifier
from ketlearn.variational import VariationalClassifier


def fit_spirals(seed):
    """Fit a dressed circuit to two spirals of 1.52 revolutions. Return the model, test rows and labels."""
    rng = np.random.default_rng(seed)
    angle = np.sqrt(rng.uniform(size=2200)) * 1.52 * 2 * np.pi
    arm = np.c_[-angle * np.cos(angle), angle * np.sin(angle)] + rng.uniform(0, 0.7, (2200, 2))
    train, test, y, y_test = train_test_split(
        np.r_[arm, -arm], np.repeat([0, 1], 2200), test_size=200, random_state=seed
    )
    return (
        VariationalClassifier(5, architecture="dressed", n_layers=5, random_state=seed).fit(train, y),
        test,
        y_test,
    )


def compute_spiral_accuracy(seeds):
    """Return the median test accuracy on the spirals over ``seeds`` seeds."""
    return np.median([model.score(test, y_test) for model, test, y_test in map(fit_spirals, range(seeds))])


def evaluate_digit_transfer(seed):
    """Return each head's odd/even accuracy on the digits 0 to 3, trained on 12 examples.

    The images are six-qubit states. The backbone is pretrained to classify the digits of 400 other images.
    The control is the same head on the raw states.
    """
    pixels, digits = load_digits(n_class=4, return_X_y=True)
    states = kl.States(pixels / np.linalg.norm(pixels, axis=1, keepdims=True))
    pretraining_indices, remaining_indices = train_test_split(
        np.arange(len(digits)), train_size=400, random_state=seed
    )
    train, test = train_test_split(
        remaining_indices, train_size=12, stratify=digits[remaining_indices], random_state=seed
    )
    backbone = VariationalClassifier(n_layers=10, random_state=seed).fit(
        states[pretraining_indices], digits[pretraining_indices]
    )
    scores = {}
    for head_type, head in [("classical", "classical"), ("quantum", VariationalClassifier(n_layers=1))]:
        for name, cut in [("backbone", None), ("none", 0)]:
            model = TransferClassifier(backbone, head, cut=cut, random_state=seed).fit(
                states[train], digits[train] % 2
            )
            scores[head_type, name] = model.score(states[test], digits[test] % 2)
    return scores


if __name__ == "__main__":
    figure, (plane, bars) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained", width_ratios=[2, 3])
    model, test, y_test = fit_spirals(0)
    grid = np.mgrid[-11:11:150j, -11:11:150j]
    plane.contourf(
        *grid, model.predict_proba(grid.reshape(2, -1).T)[:, 1].reshape(150, 150), cmap="coolwarm", alpha=0.5
    )
    plane.scatter(*test.T, c=y_test, cmap="coolwarm", s=8)
    plane.set_title(f"Dressed circuit: accuracy {model.score(test, y_test):.3f}")

    runs = [evaluate_digit_transfer(seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 5)]
    means = {
        f"{head} head,\n{name}": np.mean([run[head, name] for run in runs]) for head, name in sorted(runs[0])
    }
    print({name: [round(run[name], 2) for run in runs] for name in runs[0]})
    bars.bar_label(bars.bar(list(means), list(means.values())), fmt="%.3f")
    bars.set(title="Odd or even, from 12 examples", ylim=(0.5, 1))
    figure.savefig("transfer.png", dpi=80)
