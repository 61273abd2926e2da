"""The names that other libraries use, so that a script which is moving over is told weald's own."""

import inspect
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import wraps
from typing import Any

from weald.estimators.parameters import ParameterError

# Each of weald's names, with those of LightGBM, XGBoost, CatBoost and scikit-learn.
_SAME = {
    "n_estimators": "max_iter iterations num_iterations num_boost_round num_round num_rounds num_trees n_iter num_tree",
    "learning_rate": "eta shrinkage_rate",
    "max_leaf_nodes": "num_leaves max_leaves num_leaf max_leaf",
    "max_depth": "depth",
    "min_samples_leaf": "min_child_samples min_data_in_leaf min_data",
    "min_hessian_leaf": "min_child_weight min_sum_hessian_in_leaf min_sum_hessian min_hessian",
    "min_impurity_decrease": "gamma min_split_gain min_gain_to_split min_split_loss",
    "l1_regularization": "reg_alpha lambda_l1 alpha",
    "l2_regularization": "reg_lambda lambda_l2 lambda l2_leaf_reg",
    "max_features": "colsample_bynode feature_fraction_bynode colsample_bylevel rsm",
    "max_features_per_tree": "colsample_bytree feature_fraction sub_feature",
    "subsample": "bagging_fraction sub_row",
    "max_bins": "max_bin border_count",
    "class_weight": "scale_pos_weight is_unbalance class_weights auto_class_weights",
    "loss": "objective loss_function",
    "power": "tweedie_variance_power",
    "quantile": "quantile_alpha",
    "scoring": "eval_metric metric custom_metric feval",
    "n_iter_no_change": "early_stopping_rounds early_stopping_round od_wait",
    "early_stopping": "use_best_model od_type",
    "categorical_features": "categorical_feature cat_features enable_categorical feature_types",
    "monotonic_cst": "monotone_constraints",
    "interaction_cst": "interaction_constraints",
    "vector_leaves": "multi_strategy",
    "splitter": "extra_trees",
    "base_learner": "booster boosting_type boosting",
    "random_state": "seed random_seed",
    "n_jobs": "num_threads nthread thread_count",
    "verbose": "verbosity silent logging_level verbose_eval",
    "estimator": "base_estimator",
    "X_val": "eval_set valid_sets evals eval_X",
    "y_val": "eval_y",
    "sample_weight_val": "eval_sample_weight sample_weight_eval_set",
    "sample_weight": "weight",
    "groups": "group qid group_id",
    "groups_val": "eval_group eval_qid",
    "offset": "init_score base_margin baseline",
    "offset_val": "eval_init_score base_margin_eval_set",
    "init_model": "xgb_model",
    "n_rounds": "num_iteration iteration_range ntree_end ntree_limit",
}
_OWN = {theirs: own for own, names in _SAME.items() for theirs in names.split()}
_ADVICE = {
    theirs: advice
    for names, advice in {
        "eval_set valid_sets evals": "Pass X_val and y_val to fit.",
        "scale_pos_weight": "Use class_weight={0: 1, 1: the weight}, with your own labels.",
        "is_unbalance auto_class_weights": "Use class_weight='balanced'.",
        _SAME["min_impurity_decrease"]: "Divide it by the number of rows, and pass that as min_impurity_decrease.",
        "alpha": "Use l1_regularization for the penalty, or quantile for the level of a loss.",
        "group": "Pass groups to fit, with each row's query and not the sizes of the queries.",
        "enable_categorical": "Leave it out: text and categorical columns are always read as categories.",
        "raw_score output_margin prediction_type": "Use predict_raw or predict_proba.",
        "pred_leaf": "Use apply.",
        "pred_contrib pred_contribs": "Use weald.explain.",
        "importance_type": "Use weald.importance.",
        "num_class": "Leave it out: the classes are found in y.",
        "missing zero_as_missing use_missing nan_mode": "Leave it out, and give missing values as NaN or None.",
        "tree_method grow_policy subsample_freq bagging_freq allow_writing_files": "Leave it out: weald needs none.",
        "device device_type task_type": "Leave it out: weald runs on the CPU.",
    }.items()
    for theirs in names.split()
}


def refuse_strangers(estimator: Any, given: Collection[str], known: Collection[str], method: str = "") -> None:
    """`known` are the arguments of the method, or without one the estimator's parameters."""
    if not (name := next((each for each in given if each not in known), None)):
        return
    kind = type(estimator)
    fault = (
        f"{kind.__name__}.{method} has no argument {name!r}"
        if method
        else f"Invalid parameter {name!r} for {kind.__name__}"
    )
    raise ParameterError(f"{fault}. {_advice(kind, name, known)}")


def naming_strangers(function: Callable[..., Any]) -> Callable[..., Any]:
    """Python's own error would name the base class that has the method, and no remedy."""
    parameters = inspect.signature(function).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return function
    known, method = frozenset(parameters) - {"self"}, "" if function.__name__ == "__init__" else function.__name__
    required = {name for name, each in parameters.items() if each.default is each.empty}

    @wraps(function)
    def checked(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if keywords and not known.issuperset(keywords):
            refuse_strangers(self, keywords, known, method)
        if method == "fit" and len(arguments) < 2 and "y" not in keywords and "y" in required:
            raise ParameterError(
                f"{type(self).__name__}.fit takes the table X and its target y, and no Dataset or Pool."
            )
        return function(self, *arguments, **keywords)

    return checked


def _advice(kind: Any, name: str, known: Collection[str]) -> str:
    own = _OWN.get(name, name)
    parameters, of_fit = inspect.signature(kind).parameters, inspect.signature(kind.fit).parameters
    is_here = own in known or own in parameters or own in of_fit
    if name in _ADVICE and (is_here or name not in _OWN):
        return _ADVICE[name]
    if own in known:
        return f"weald calls it {own}."
    if is_here:
        return f"Pass {own} to {kind.__name__ + '(...)' if own in parameters else 'fit'}."
    if name in _OWN:
        return f"weald calls it {own}, which a {kind.__name__} does not take."
    close = get_close_matches(name, known, n=1, cutoff=0.9)
    return f"Did you mean {close[0]}?" if close else f"It has no such setting, and takes {', '.join(sorted(known))}."
