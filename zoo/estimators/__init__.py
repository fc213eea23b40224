"""Estimators in the manner of scikit-learn, and their files."""
