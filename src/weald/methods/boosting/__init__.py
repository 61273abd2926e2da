"""Gradient boosting (Friedman 2001). `plan` decides what to fit, `loop` fits it, and `trainer` joins the two."""
