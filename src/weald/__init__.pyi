from . import dask as dask
from . import datasets as datasets
from . import losses as losses
from . import plot as plot
from .api.comparison import Comparison as Comparison
from .api.comparison import compare as compare
from .api.export import to_onnx as to_onnx
from .api.loading import load as load
from .auditing.audit import audit as audit
from .estimators.adaboost import AdaBoostClassifier as AdaBoostClassifier
from .estimators.adaboost import AdaBoostRegressor as AdaBoostRegressor
from .estimators.bagging import BaggingClassifier as BaggingClassifier
from .estimators.bagging import BaggingRegressor as BaggingRegressor
from .estimators.blend import WeightedEnsembleClassifier as WeightedEnsembleClassifier
from .estimators.blend import WeightedEnsembleRegressor as WeightedEnsembleRegressor
from .estimators.boosting import GradientBoostingClassifier as GradientBoostingClassifier
from .estimators.boosting import GradientBoostingRegressor as GradientBoostingRegressor
from .estimators.correlation_filter import CorrelationFilter as CorrelationFilter
from .estimators.forest import ExtraTreesClassifier as ExtraTreesClassifier
from .estimators.forest import ExtraTreesRegressor as ExtraTreesRegressor
from .estimators.forest import RandomForestClassifier as RandomForestClassifier
from .estimators.forest import RandomForestRegressor as RandomForestRegressor
from .estimators.intervals import IntervalRegressor as IntervalRegressor
from .estimators.ranker import GradientBoostingRanker as GradientBoostingRanker
from .estimators.survival import GradientBoostingSurvival as GradientBoostingSurvival
from .estimators.survival import RandomSurvivalForest as RandomSurvivalForest
from .estimators.tree import DecisionTreeClassifier as DecisionTreeClassifier
from .estimators.tree import DecisionTreeRegressor as DecisionTreeRegressor
from .evaluation.bias_variance import bias_variance as bias_variance
from .evaluation.new_rows import evaluate as evaluate
from .explanation.importance import importance as importance
from .explanation.shapley import explain as explain
from .explanation.text import export_text as export_text
from .io.reading import read_table as read_table
from .tuning.search import tune as tune

__all__: list[str]
__version__: str
