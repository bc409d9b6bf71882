"""Solvers, the learned law, the estimators and their archive."""
