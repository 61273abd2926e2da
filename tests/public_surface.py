"""Lists every public name, signature and option. `python -m tests.public_surface` rewrites the pinned list."""

import inspect
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from sklearn.base import is_classifier
from typer.main import get_command

import weald
from weald.cli.app import make_app

PINNED = Path(__file__).with_suffix(".txt")
REVEALING = {"oob_score": True, "bootstrap": True, "pruning": "cost_complexity", "random_state": 0}
INTERNAL = {"draws_", "leaf_targets_", "training_table_", "training_summary_"}  # named so that they are saved


@cache
def surface():
    parts = of_module(weald), of_module(weald.dask), of_command("weald", get_command(make_app())), of_results()
    return "".join(f"{line}\n" for part in parts for line in part)


def of_module(module):
    for name in sorted(module.__all__):
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from of_module(value)
            continue
        # Only weald makes these two.
        yield f"{module.__name__}.{name}{'' if value in (weald.Comparison, weald.Predictor) else signature(value)}"
        if inspect.isclass(value):
            yield from of_class(value)


def of_class(cls):
    """What is inherited from scikit-learn is left out, since it changes with that library."""
    own = {name for base in cls.__mro__ if base.__module__.partition(".")[0] == "weald" for name in vars(base)}
    for name in sorted(own - set(inspect.signature(cls).parameters)):
        member = inspect.getattr_static(cls, name)
        member = getattr(member, "fn", member)  # of a method that only some fits have
        if not name.startswith("_") and not name.endswith("_request"):
            if inspect.isfunction(member):
                yield f"    .{name}{signature(member)}"
            elif isinstance(member, property | cached_property):
                yield f"    .{name}"


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"])


def of_command(name, command):
    yield f"$ {name}"
    for option in command.params:
        yield f"    {', '.join(option.opts)}: {'required' if option.required else repr(option.default)}"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {child_name}", child)


def of_results():
    """What exists only once something has been fitted: attributes, and the columns of tables."""
    X = np.random.default_rng(0).normal(size=(60, 3))
    for name in sorted(name for name in weald.__all__ if name.endswith(("Classifier", "Regressor"))):
        member = getattr(weald, name.replace("WeightedEnsemble", "DecisionTree"))()
        model = getattr(weald, name)([("tree", member)]) if name.startswith("WeightedEnsemble") else member
        model.set_params(**{key: value for key, value in REVEALING.items() if key in model.get_params()})
        model.fit(X, X[:, 0] > 0 if is_classifier(model) else X[:, 0])
        yield f"{name}, fitted: {attributes(model)}"
    tree, y = weald.DecisionTreeClassifier().fit(X, X[:, 0] > 0), X[:, 0] > 0
    tuned, result = weald.tune(tree, X, y, grid={"max_depth": [1, 2]}), weald.compare(X, y, methods=["tree"])
    yield f"tune: {attributes(tuned)}"
    yield f"tree_: {', '.join(name for name in dir(tree.tree_) if name[0] != '_')}"
    yield f"explain: {', '.join(name for name in vars(weald.explain(tree, X)) if name[0] != '_')}"
    tables = {name: getattr(result, name)() for name in ("summary", "differences", "predictions")}
    tables |= {name: getattr(result, name) for name in ("scores", "test_scores", "failures")}
    tables |= {"audit": weald.audit(X, y), "importance": weald.importance(tree, X, y), "candidates_": tuned.candidates_}
    tables["evaluate"] = weald.evaluate(tree, X, y)
    tables["bias_variance"] = weald.bias_variance(tree, X, y, n_resamples=3)
    for name, table in tables.items():
        yield f"{name}: {', '.join(table)}"


def attributes(model):
    return ", ".join(sorted(name for name in vars(model).keys() - INTERNAL if name[0] != "_" and name[-1] == "_"))


if __name__ == "__main__":
    PINNED.write_text(surface())
