"""What a wrapper must know of its estimator, which may be a pipeline or a search."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ldfcourse._core.base import BatchedEstimator
from ldfcourse._core.objects import is_text_column


def extract_class_weight(estimator: BaseEstimator) -> tuple[BaseEstimator, Any]:
    """Return the estimator without its ``class_weight`` dict, and that dict or None.

    The keys are the user's labels, which a two-class problem replaces or partly lacks.
    ``"balanced"`` names no label, so it stays and balances each problem.
    """
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "class_weight" and isinstance(value, Mapping):
            return clone(estimator).set_params(**{name: None}), value
    return estimator, None


def get_weight_keyword(estimator: BaseEstimator) -> str:
    """Return the keyword by which ``estimator.fit`` takes the classifier's sample weights."""
    if isinstance(estimator, Pipeline):
        step_name, classifier = estimator.steps[-1]
        return f"{step_name}__{get_weight_keyword(classifier)}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "estimator"):  # such as GridSearchCV, which forwards its keywords
        return get_weight_keyword(estimator.estimator)
    raise ValueError(
        f"{type(estimator).__name__}.fit takes no sample_weight, so the weights cannot be passed "
        "on. Leave them out, or wrap an estimator that takes them, such as SVM."
    )


def takes_objects(estimator: BaseEstimator, X: Any) -> bool:
    """Return whether X is a sequence of objects for ``estimator``, and not a numeric matrix."""
    if isinstance(estimator, BatchedEstimator):
        return estimator._treats_as_objects(X)
    if hasattr(estimator, "estimator"):  # such as GridSearchCV
        return takes_objects(estimator.estimator, X)
    return is_text_column(X)  # such as a pipeline that begins with a vectoriser


def count_internal_features(model: Any) -> int:
    """Return the total width of the matrices that a fitted model's steps pass to each other."""
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        return sum(count_internal_features(step) for _, step in model.steps)
    return getattr(model, "n_features_in_", 0)
