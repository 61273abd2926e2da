"""The bundled example table."""

from importlib.resources import files

import pandas as pd

__all__ = ["load_spam"]


def load_spam() -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """Return 57 features of 4,601 emails, and each one's label, "spam" or "nonspam".

    This is Spambase (Hopkins, Reeber, Forman and Suermondt, Hewlett-Packard Labs, 1999), from the UCI Machine Learning
    Repository under CC BY 4.0, with the column names of R's kernlab package.
    """
    with files(__name__).joinpath("spam.csv").open("rb") as file:
        table = pd.read_csv(file)
    return table.drop(columns="type"), table["type"]
