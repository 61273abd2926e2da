"""K. T. Wilcox's comparison of ensemble methods on spam (Rochester Institute of Technology, 2016), step by step.

It prints Markdown, and draws two figures.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

import weald

# True nonspam as nonspam, as spam; true spam as nonspam, as spam.
PUBLISHED = {
    "tree": (653, 44, 105, 348),
    "bagging": (677, 20, 27, 426),
    "forest": (678, 19, 24, 429),
    "adaboost": (674, 23, 26, 427),
    "boosting": (673, 24, 24, 429),
}
ENSEMBLES = {
    "bagging": weald.BaggingClassifier,
    "forest": weald.RandomForestClassifier,
    "adaboost": weald.AdaBoostClassifier,
    "boosting": weald.GradientBoostingClassifier,
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, default=Path(), help="the directory to draw in")
    parser.add_argument("--quick", action="store_true", help="try every step on a few rows; the scores mean nothing")
    options = parser.parse_args(arguments)
    options.figures.mkdir(parents=True, exist_ok=True)

    X, y = weald.datasets.load_spam()
    X = drop_correlated(X)
    test = np.loadtxt(Path(__file__).with_name("spam_test_rows.txt"), dtype=int)
    train = np.setdiff1d(np.arange(len(y)), test)
    tree = prune_to_three_leaves(X.iloc[train], y.iloc[train], options.figures)

    n_folds, n_repeats, n_seeds = 10, 5, 5
    if options.quick:
        train, n_folds, n_repeats, n_seeds = train[::30], 2, 1, 1
    # No tree cares about centre or scale, but the study removed them.
    scaled = StandardScaler().set_output(transform="pandas").fit(X.iloc[train]).transform(X)
    methods = {"tree": tree} | tune_ensembles(scaled.iloc[train], y.iloc[train], n_folds)
    score_on_test_rows(methods, scaled, y, train, test)
    cross_validate(methods, scaled.iloc[train], y.iloc[train], n_folds, n_repeats, options.figures)
    score_defaults(X, y, train, test, n_seeds)


def drop_correlated(X):
    correlation_filter = weald.CorrelationFilter(cutoff=0.9).fit(X)
    print(f"## The filter\n\nA cutoff of 0.9 drops {', '.join(correlation_filter.dropped_)}.\n")
    return correlation_filter.transform(X)


def prune_to_three_leaves(X, y, figures):
    """Grown within rpart's limits, and cut back to the size that the study chose."""
    tree = weald.DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7, pruning_cost="misclassification")
    path = tree.cost_complexity_pruning_path(X, y)
    # Midway between the price of a leaf at which three are left, and that at which two are.
    tree.set_params(ccp_alpha=float(path.ccp_alphas[np.isin(path.n_leaves, (2, 3))].mean())).fit(X, y)
    print(f"## The pruned tree\n\n```text\n{weald.export_text(tree).rstrip()}\n```\n")
    weald.plot.partition(tree, X, y, features=["charDollar", "remove"])
    save_figure(figures / "spam-partition.png")
    return clone(tree)


def tune_ensembles(X, y, n_folds):
    tuned = {name: weald.tune(name, X, y, metric="accuracy", cv=n_folds) for name in ENSEMBLES}
    rows = []
    for name, model in tuned.items():
        chosen = ", ".join(f"`{parameter}={value}`" for parameter, value in model.best_params_.items())
        rows.append([name, chosen, f"{model.candidates_['mean'].max():.2%}"])
    print_table("Tuning", ["Method", "Chosen", f"Accuracy over {n_folds} folds"], rows)
    return {name: clone(model) for name, model in tuned.items()}


def score_on_test_rows(methods, X, y, train, test):
    result = weald.compare(X, y, methods=methods, metric="accuracy", cv=[(train, test)])
    rows = []
    for name, published in PUBLISHED.items():
        found = result.confusion_statistics(name)
        matrices = ("{}, {}; {}, {}".format(*m) for m in (published, result.confusion_matrix(name).to_numpy().flat))
        accuracy = f"{found['accuracy']:.2%} ({found['accuracy_low']:.1%} to {found['accuracy_high']:.1%})"
        rows.append([name, *matrices, f"{published_accuracy(name):.2%}", accuracy])
    header = ["Method", "Published matrix", "weald's matrix", "Published accuracy", "weald's accuracy (95% interval)"]
    print_table("The test rows", header, rows)


def cross_validate(methods, X, y, n_folds, n_repeats, figures):
    result = weald.compare(X, y, methods=methods, metric="accuracy", cv=n_folds, n_repeats=n_repeats, random_state=1)
    rows = [
        [row.method, f"{1 - row.mean:.2%}", f"{1 - row.high:.2%} to {1 - row.low:.2%}", "yes" if row.tied else "no"]
        for row in result.summary().itertuples()
        if row.method != "linear"  # the study had none
    ]
    header = ["Method", "Mean error", "95% interval", "Tied with the best"]
    print_table(f"{len(result.folds)} rounds of cross-validation", header, rows)
    weald.plot.scores(result, metric="error")
    save_figure(figures / "spam-errors.png")


def score_defaults(X, y, train, test, n_seeds):
    rows = []
    for name, kind in ENSEMBLES.items():
        models = (kind(random_state=seed).fit(X.iloc[train], y.iloc[train]) for seed in range(n_seeds))
        found = np.array([model.score(X.iloc[test], y.iloc[test]) for model in models])
        published, spread = published_accuracy(name), f"{found.min():.2%} to {found.max():.2%}"
        rows.append(
            [name, f"{published:.2%}", f"{found.mean():.2%}", spread, f"{100 * (found.mean() - published):+.2f}"]
        )
    header = ["Method", "Published, tuned", f"weald's mean of {n_seeds} seeds", "Range", "Difference in points"]
    print_table("Defaults, with no tuning", header, rows)


def published_accuracy(name):
    matrix = np.reshape(PUBLISHED[name], (2, 2))
    return matrix.trace() / matrix.sum()


def print_table(title, header, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    print(f"## {title}\n", *lines, "", sep="\n", flush=True)


def save_figure(path):
    plt.savefig(path, dpi=150, bbox_inches="tight")
    plt.close()


if __name__ == "__main__":
    main()
