"""Small made-up tables for the command's tests."""

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw


def clinic(n_rows=60):
    """Numbers, text, dates and gaps. Spreadsheet rows 7 and 52 have no label."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"{k:03}" for k in range(7, 7 + n_rows)],
            "age": rng.integers(20, 80, n_rows),
            "income": rng.lognormal(10, 1, n_rows).round(2),
            "change": rng.normal(size=n_rows).round(2),
            "city": rng.choice(["Zürich", "New York", "None"], n_rows),
            "seen": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n_rows), "D")).astype(str),
        }
    )
    table["outcome"] = np.where(2 * table.change + rng.normal(size=n_rows) > 0.8, "sick", "well")
    table.loc[[3, 9], "change"] = np.nan
    table.loc[[5, 50], "outcome"] = ""
    return table


def messages(n_rows=90, topics=("card", "phone", "loan"), seed=0):
    """Sentences of common words, each with two words of its topic."""
    random = np.random.default_rng(seed)
    common = [f"{a}{b}{c}" for a in "bdfgklmn" for b in "aeiou" for c in ("t", "sh", "nd")]
    labels = np.resize(topics, n_rows)

    def sentence(topic):
        words = [*random.choice(common, 8), topic, f"{topic}{random.choice(['ing', 'ed', 'ful'])}"]
        return " ".join(random.permutation(words)).capitalize() + "."

    return pd.DataFrame({"message": list(map(sentence, labels)), "topic": labels})


def photos(folder, count=24, shapes=("disc", "stripes", "dots")):
    """Draw some shapes in any colour, each in the subfolder of its kind. Give the table of `image` and `shape`."""
    random, rows = np.random.default_rng(0), []
    for number, shape in enumerate(np.resize(shapes, count).tolist()):
        paper, ink = (tuple(random.integers(low, low + 90, 3).tolist()) for low in (165, 0))
        picture = Image.new("RGB", (160, 120), paper)
        pen, shift = ImageDraw.Draw(picture), int(random.integers(20))
        if shape == "disc":
            pen.ellipse([30 + shift, 20, 110 + shift, 100], ink)
        for x in range(shift - 20, 160, 20) if shape != "disc" else ():
            for y in range(0, 120, 20):
                pen.rectangle([x, y, x + 8, y + (20 if shape == "stripes" else 8)], ink)
        (folder / shape).mkdir(parents=True, exist_ok=True)
        picture.save(folder / shape / f"{number}.png")
        rows.append((f"{shape}/{number}.png", shape))
    return pd.DataFrame(rows, columns=["image", "shape"])
