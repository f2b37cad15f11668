"""Hidden ingredients and substitutes on brands that training never saw.

python -m benchmarks.accuracy.ingredients DATA_FOLDER
"""

import re
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.accuracy.substitutes import print_substitutes
from benchmarks.catalogues import Shop, holds, listed, masked, read_catalogue
from benchmarks.tables import print_table
from lotwatch.labels.parsing import UnreadableListError
from lotwatch.training.ingredients.fitting import DEFAULT_TARGETS

PRODUCT = "GraphSAGE (lotwatch)"
BASELINES = {
    "Logistic regression": lambda: LogisticRegression(C=0.2, max_iter=1000),
    "Decision tree": lambda: DecisionTreeClassifier(min_samples_leaf=10, random_state=0),
    "Gradient boosting": lambda: GradientBoostingClassifier(random_state=0),
    "MLP, 128 hidden": lambda: MLPClassifier(128, alpha=0.5, max_iter=12, random_state=0),
}
# A second truth that owes nothing to lotwatch's parser or names.
KEYWORDS = {
    "palm oil": r"\bpalm\b(?! sugar)",
    "milk": r"(?<!coconut )(?<!almond )\bmilk|whey|casein|cheese|lactose|yogurt|(?<!coconut )\bcream\b(?! of)"
    r"|(?<!cocoa )(?<!nut )(?<!almond )\bbutter(?!nut)",
    "egg": r"\beggs?\b",
    "wheat": r"\bwheat|semolina|durum|enriched flour",
    "soy": r"\bsoy",
}


def masked_by_keyword(text, target):
    phrases = re.split(r"([,;:.()\[\]{}])", text)
    kept = "".join(phrase for phrase in phrases if not re.search(KEYWORDS[target], phrase, re.I))
    return (kept if re.search("[a-z]{3}", kept, re.I) else ""), kept != text


def masked_by_names(text, target):
    return masked(text, target), holds(text, target)


def examples(rows, target, mask):
    """Masked rows and their truth. A list that masking empties is left out, for every method alike."""
    pairs = [(row, *mask(row["ingredients"], target)) for row in rows]
    kept = [({**row, "ingredients": text}, truth) for row, text, truth in pairs if text]
    return [row for row, _ in kept], np.array([truth for _, truth in kept])


def tokens(row):
    try:
        keys = [item.key for item in listed(row["ingredients"])]
    except UnreadableListError:
        return []
    return [f"[{key}]" for key in keys] + " ".join(keys).split()


def measure(shop, training, test, target, mask, baselines, variants):
    """Each method's AUC and accuracy, and the share of hidden targets that raised an alert."""
    known, known_truth = examples(training, target, mask)
    rows, truth = examples(test, target, mask)
    answers, caught = {}, None
    for name, changes in variants.items():
        lines = shop.check([row | changes for row in rows])
        given = (line["probability"][target] for line in lines)
        # A list that is not evaluated stays in the test, with the training share as its answer.
        answers[name] = np.array([known_truth.mean() if share is None else share for share in given])
        if name == PRODUCT:
            caught = np.array([target in line["suspected"] for line in lines])[truth].mean()
    vectors = CountVectorizer(analyzer=tokens, binary=True, min_df=3, dtype=np.float32)
    features, unseen = vectors.fit_transform(known), vectors.transform(rows)
    for name in baselines:
        answers[name] = BASELINES[name]().fit(features, known_truth).predict_proba(unseen)[:, 1]
    return {
        name: (roc_auc_score(truth, p), np.mean((p > 0.5) == truth)) for name, p in answers.items()
    }, caught


def print_hidden(title, shop, training, test, *method):
    figures, caught = zip(
        *(measure(shop, training, test, target, *method) for target in DEFAULT_TARGETS), strict=True
    )
    rows = []
    for name in figures[0]:
        aucs, accuracies = np.array([by_method[name] for by_method in figures]).T
        rows.append([name, *aucs, aucs.mean(), accuracies.mean()])
    print_table([title, *DEFAULT_TARGETS, "Mean AUC", "Accuracy"], rows)
    return caught


def main(folder):
    warnings.simplefilter("ignore", ConvergenceWarning)  # The MLP is stopped early on purpose.
    rows = read_catalogue(folder)
    is_test = [zlib.crc32(" ".join(row["brand"].casefold().split()).encode()) % 5 == 0 for row in rows]
    training = [row for row, tested in zip(rows, is_test, strict=True) if not tested]
    test = [row for row, tested in zip(rows, is_test, strict=True) if tested]
    print(f"{len(training):,} products to train on, and {len(test):,} of other brands to test.\n")
    with tempfile.TemporaryDirectory() as scratch:
        shop = Shop(Path(scratch))
        shop.train(training)
        variants = {PRODUCT: {}, "The same, each label with no neighbours": {"brand": ""}}
        caught = print_hidden("AUC", shop, training, test, masked_by_names, BASELINES, variants)
        print_hidden(
            "AUC, plain keywords",
            shop,
            training,
            test,
            masked_by_keyword,
            ["Logistic regression"],
            {PRODUCT: {}},
        )
        print_table(
            ["At a false-alarm rate of 0.01", *DEFAULT_TARGETS], [["Struck out, and alerted", *caught]]
        )
        rates = [0.005, 0.01, 0.02, 0.05]
        alerted = [
            np.mean([line["status"] == "atypical" for line in shop.check(test, rate)]) for rate in rates
        ]
        print_table(
            ["Chosen false-alarm rate", *map(str, rates)], [["Labels as printed that alerted", *alerted]]
        )
        print_substitutes(shop, test)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
