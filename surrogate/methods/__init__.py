"""The nine methods, as scikit-learn regressors that give a posterior."""
