"""XGBoost installs the checks that its suite calls, but not the suite. This calls some of them."""

import importlib

import pytest


@pytest.mark.parametrize("module, check, arguments", [
    ("continuation", "run_training_continuation_model_output", ("cpu", "hist")),
    ("data_iter", "run_mixed_sparsity", ("cpu",)),
    ("intercept", "run_adaptive", ("approx", True, "cpu")),
    ("intercept", "run_init_estimation", ("hist", "cpu")),
    ("metrics", "check_precision_score", ("hist", "cpu")),
    ("metrics", "run_roc_auc_binary", ("hist", 1000, "cpu")),
    ("multi_target", "run_multiclass", ("cpu", None)),
    ("predict", "run_base_margin_vs_base_score", ("cpu",)),
    ("quantile_dmatrix", "check_ref_quantile_cut", ("cpu",)),
    ("ranking", "run_normalization", ("cpu",)),
    ("updater", "check_quantile_loss", ("hist", True, "cpu")),
])
def test_xgboost(module, check, arguments):
    getattr(importlib.import_module(f"xgboost.testing.{module}"), check)(*arguments)
