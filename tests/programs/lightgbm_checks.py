"""LightGBM does not install its suite. That runs scikit-learn's checks of an estimator, as here."""

import lightgbm
from sklearn.utils.estimator_checks import check_estimator

for kind in lightgbm.LGBMClassifier, lightgbm.LGBMRegressor:
    model = kind(n_estimators=30, min_child_samples=1, min_data_in_bin=1, n_jobs=4, verbose=-1)
    check_estimator(model, expected_failed_checks=model._more_tags()["_xfail_checks"])
