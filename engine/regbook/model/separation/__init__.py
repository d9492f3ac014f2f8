"""Rows that the regressors predict perfectly: finding them, and predicting beside them."""
