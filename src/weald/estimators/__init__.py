"""The scikit-learn faces of the methods: parameters in, a model out."""
