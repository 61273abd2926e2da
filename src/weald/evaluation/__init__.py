"""Honest scores, for comparing and tuning alike: shared folds, and fits that never see the rows they are tested on."""
