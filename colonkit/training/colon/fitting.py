"""Fitting each learned part of the colon model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from colonkit.colon.model import Classifier, ColonModel
from colonkit.training.colon.examples import Example, Rows, join
from colonkit.training.ensembles import from_boosting

_PLAINLY_NOT_COLON_LOG_ODDS = -6.0
_LEAST_END_SPREAD_MM = 15.0


def fit_colon_model(examples: Sequence[Example], origin: Mapping[str, Any], seed: int = 0) -> ColonModel:
    regions = join([example.regions for example in examples])
    binary = boosted(Rows(regions.features, regions.target > 0, regions.weight), seed, rounds=380, leaves=18)

    # The six-class trees are spared the bone and lung that they will not be asked about.
    asked = (regions.target > 0) | (binary.scores(regions.features)[:, 0] > _PLAINLY_NOT_COLON_LOG_ODDS)
    features = {name: values[asked] for name, values in regions.features.items()}
    return ColonModel(
        binary=binary,
        six_class=boosted(Rows(features, regions.target[asked], regions.weight[asked]), seed, rounds=55, leaves=16),
        link=boosted(join([example.links for example in examples]), seed, rounds=120, leaves=24),
        course=boosted(join([example.course for example in examples]), seed, rounds=45, leaves=16),
        origin=origin,
        **fit_geometry(examples),
    )


def fit_geometry(examples: Sequence[Example]) -> dict[str, Any]:
    """The parts that are not trees, by their names in the model."""
    offsets_mm = np.concatenate([example.end_offsets_mm for example in examples])
    return {
        "end_offset_mm": offsets_mm.mean(axis=0),
        "end_covariance_mm2": np.cov(offsets_mm.T, bias=True) + _LEAST_END_SPREAD_MM**2 * np.eye(3),
        "connection_weights": _connection_weights(examples),
        "layout_weights": _layout_weights(examples),
    }


def boosted(rows: Rows, seed: int, *, rounds: int, leaves: int) -> Classifier:
    # Each split sees few features, so that none which differs between simulation and life can decide alone.
    model = HistGradientBoostingClassifier(
        learning_rate=0.1,
        max_iter=rounds,
        max_leaf_nodes=leaves,
        max_depth=6,
        min_samples_leaf=30,
        l2_regularization=20.0,
        max_features=0.2,
        max_bins=63,
        early_stopping=False,
        random_state=seed,
    )
    model.fit(np.column_stack(list(rows.features.values())), rows.target, sample_weight=rows.weight)
    return Classifier(from_boosting(model), tuple(rows.features))


def _connection_weights(examples: Sequence[Example]) -> np.ndarray:
    """Yang III-C. The two kinds of contact count equally, though few join different organs."""
    contacts = np.concatenate([example.contacts for example in examples])[:, :-1]
    is_one_organ = np.concatenate([example.is_one_organ for example in examples])
    discriminant = LinearDiscriminantAnalysis(priors=(0.5, 0.5)).fit(contacts, is_one_organ)
    return np.r_[discriminant.coef_[0], discriminant.intercept_]


def _layout_weights(examples: Sequence[Example]) -> np.ndarray:
    """Weights under which the true orientation outscores each of the others."""
    leads = np.concatenate([example.layouts[0] - example.layouts[1:] for example in examples])
    is_true = np.repeat([True, False], len(leads))
    # The weight eases the penalty, whose own parameter has another name from scikit-learn 1.10 on.
    model = LogisticRegression(fit_intercept=False, max_iter=500)
    return model.fit(np.r_[leads, -leads], is_true, sample_weight=5).coef_[0]
