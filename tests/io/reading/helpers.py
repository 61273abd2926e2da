import pandas as pd

CLEAN = "city,size\nZürich,1.5\nKöln,-2.25\nO'Hare,3\n"
TABLE = {"city": ["Zürich", "Köln", "O'Hare"], "size": [1.5, -2.25, 3]}


def values(frame):
    return {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


def column(cells):
    return "n\tx\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells))
