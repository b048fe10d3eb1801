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


def guessed(n_rows=1200, seed=0):
    """Posts that are spam or ham, with an LLM that cries spam too often, a probability, and a coin."""
    random = np.random.default_rng(seed)
    length, clue = random.normal(size=(2, n_rows))
    site = random.choice(["blog", "forum", "shop"], n_rows, p=[0.7, 0.22, 0.08])
    logits = 3 * clue + 0.8 * length + 1.5 * (site == "shop") - 2
    is_spam = random.logistic(size=n_rows) < logits
    return pd.DataFrame(
        {
            "id": [f"p{k}" for k in range(n_rows)],
            "length": length.round(3),
            "site": site,
            "llm": np.where(np.where(is_spam, 0.95, 0.15) > random.random(n_rows), "spam", "ham"),
            "p_spam": (1 / (1 + np.exp(-logits))).round(4),
            "coin": random.choice(["ham", "spam"], n_rows),
            "clicks": (2 * is_spam + length + random.normal(size=n_rows)).round(2),
            "truth": np.where(is_spam, "spam", "ham"),
        }
    )


TOPICS = {
    "billing": ["charged twice", "my invoice is wrong", "refund please"],
    "outage": ["nothing loads", "the site is down", "error 503 again"],
    "login": ["forgot my password", "account is locked", "no sign-in code"],
    "legal": ["my lawyer will write", "see you in court"],
}


def tickets(n_rows=600, seed=0):
    """Messages about any number of the topics, of which the last is rare."""
    random = np.random.default_rng(seed)
    has = random.random((n_rows, 4)) < [0.4, 0.3, 0.25, 0.04]
    filler = ["hello", "today", "thanks", "urgent", "again", "team", "sorry", "help", "kindly", "now", "still", "why"]
    topics = [[name for name, is_it in zip(TOPICS, row, strict=True) if is_it] for row in has]
    texts = [[*(random.choice(TOPICS[name]) for name in names), *random.choice(filler, 5)] for names in topics]
    cells = [";".join(sorted(names)) or "(none)" for names in topics]
    return pd.DataFrame({"message": [" ".join(random.permutation(words)) for words in texts], "topics": cells})
