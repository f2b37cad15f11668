"""Training on a catalogue: one network for each fold of brands, validated on the brands it never saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from lotwatch.detectors.ingredients.model import Calibration, IngredientModel, Networks, Runner, Stock
from lotwatch.detectors.ingredients.odds import (
    Readable,
    declared,
    hidden_logits,
    target_scores,
    understood,
    usual_logits,
)
from lotwatch.errors import LotwatchError, quote
from lotwatch.labels.brands import digest, sample_brands
from lotwatch.labels.catalogue import brand_of, index
from lotwatch.labels.compounds import Listed, learn_recipes
from lotwatch.labels.features import learn_vocabulary
from lotwatch.labels.names import Lexicon, Names, title_of, with_ingredient
from lotwatch.models.graphsage.network import NodeNetwork, feature_matrix
from lotwatch.records.messages import Label
from lotwatch.training.folds import numbered_groups
from lotwatch.training.ingredients.links import LinkFigures, train_links
from lotwatch.training.ingredients.validation import TargetFigures, calibrate, target_figures
from lotwatch.training.progress import Step, quietly

DEFAULT_TARGETS = ("palm oil", "milk", "egg", "wheat", "soy")
FEWEST_EXAMPLES = 5
_MOST_TARGETS = 32
_FOLDS = 5
STEPS = _FOLDS + 2
_LARGEST_BRAND_SHARE = 1 / 3
_RECALLED_WORDS = 300


class Training(NamedTuple):
    model: IngredientModel
    targets: list[TargetFigures]
    links: LinkFigures | None
    split_brands: list[str]  # Too large to hold out whole.


def train(
    readable: Readable,
    names: Mapping[str, Names],
    extra_targets: Sequence[str],
    *,
    false_alarm_rate: float,
    seed: int = 0,
    step: Step = quietly,
) -> Training:
    lists = readable.listed
    untrained = Runner(_prepare(readable, names, extra_targets))
    holds = declared(untrained, lists)
    # A list of nothing but the target is empty once masked, and that alone would give the answer.
    counted = np.array([_survives_masking(untrained, listed) for listed in lists])
    learned = _learnable(untrained.networks, holds, counted, extra_targets)
    folds = np.array([untrained.fold_of(label) for label in readable.labels])
    brands = numbered_groups(map(brand_of, readable.labels))

    members = _fit_members(untrained, readable, holds, counted & learned, folds, brands, seed, step)
    step("Learning substitutes")
    catalogue = index(readable.ids, readable.labels, readable.lists, untrained.networks.recipes)
    links, link_figures = train_links(untrained, readable, catalogue, holds, folds == 0, brands, seed)
    runner = Runner(msgspec.structs.replace(untrained.networks, members=members, links=links))

    step("Validating on held-out brands")
    raw = runner.logits(readable.labels, lists, {})
    calibration = Calibration(*calibrate(raw, holds, counted & learned), learned, np.zeros(0), np.zeros(0))
    logits = hidden_logits(runner, calibration, lists, raw)
    calibration = msgspec.structs.replace(calibration, usual=usual_logits(logits))
    scores = target_scores(calibration, logits).max(axis=1)
    calibration = msgspec.structs.replace(calibration, honest_scores=np.sort(scores))
    stock = Stock(
        catalogue,
        runner.final_places(readable.labels, lists),
        logits.astype(np.float32),
        understood(runner, lists),
    )
    model = IngredientModel(runner.networks, calibration, stock, false_alarm_rate)
    split = [brand for brand in runner.networks.brands if brand not in runner.networks.folds]
    return Training(model, target_figures(model, raw, holds, counted), link_figures, split)


def _prepare(readable: Readable, names: Mapping[str, Names], extra_targets: Sequence[str]) -> Networks:
    """Everything but the networks themselves."""
    for ingredient in extra_targets:
        names = with_ingredient(ingredient, names)
    targets = tuple(dict.fromkeys(title_of(target, names) for target in (*DEFAULT_TARGETS, *extra_targets)))
    if len(targets) > _MOST_TARGETS:
        raise LotwatchError(
            f"{len(targets)} targets were asked for, and a model takes {_MOST_TARGETS} at most"
        )
    folds = _folds(readable.labels)
    lexicon = Lexicon(names)
    recipes = learn_recipes([label.name or "" for label in readable.labels], readable.listed, lexicon)
    vocabulary = learn_vocabulary(readable.listed, lexicon, recipes)
    return Networks(
        targets, dict(names), recipes, vocabulary, sample_brands(readable.labels), folds, [], None
    )


def _folds(labels: Sequence[Label]) -> dict[str, int]:
    """Deal whole brands into folds of like size. Unbranded products, and a brand that is much of the
    catalogue, are dealt list by list."""
    sizes = Counter(map(brand_of, labels))
    groups = Counter(
        brand
        if (brand := brand_of(label)) and sizes[brand] <= _LARGEST_BRAND_SHARE * len(labels)
        else digest(label.ingredients)
        for label in labels
    )
    if len(groups) < 2:
        raise LotwatchError(
            f"training needs at least 2 different, readable ingredient lists, and found {len(groups)}; "
            "check the catalogue's `ingredients` column"
        )
    loads = [0] * _FOLDS
    folds = {}
    for group in sorted(groups, key=lambda group: (-groups[group], digest(group))):
        folds[group] = lightest = loads.index(min(loads))
        loads[lightest] += groups[group]
    return folds


def _survives_masking(runner: Runner, listed: Listed) -> list[bool]:
    in_every_phrase = frozenset.intersection(*(runner.lexicon.held_by(item.key) for item in listed))
    return [target not in in_every_phrase for target in runner.networks.targets]


def _learnable(
    networks: Networks, holds: np.ndarray, counted: np.ndarray, asked: Sequence[str]
) -> np.ndarray:
    having, lacking = (holds & counted).sum(axis=0), (~holds).sum(axis=0)
    learnable = np.minimum(having, lacking) >= FEWEST_EXAMPLES
    for ingredient in asked:
        at = networks.targets.index(title_of(ingredient, networks.names))
        if not learnable[at] and networks.targets[at] not in DEFAULT_TARGETS:
            raise LotwatchError(
                f"{having[at]} products list {quote(ingredient)} and {lacking[at]} do not, where "
                f"{FEWEST_EXAMPLES} of each are needed; check the spelling, or add its names with --names"
            )
    return learnable


def _fit_members(
    runner: Runner,
    readable: Readable,
    holds: np.ndarray,
    counted: np.ndarray,
    folds: np.ndarray,
    brands: np.ndarray,
    seed: int,
    step: Step,
) -> list[NodeNetwork]:
    from lotwatch.models.graphsage.fitting import fit_nodes

    targets = runner.networks.targets
    views = [runner.features.rows(listed, targets) for listed in readable.listed]
    features = feature_matrix(views, len(runner.networks.vocabulary))
    members = []
    for fold in range(folds.max() + 1):
        step(f"Learning hidden ingredients, holding out fold {fold + 1}")
        rows = folds != fold
        member = fit_nodes(
            features[np.repeat(rows, len(targets))],
            holds=holds[rows],
            counted=counted[rows],
            brands=brands[rows],
            recalled=runner.features.commonest_words(_RECALLED_WORDS),
            seed=seed * _FOLDS + fold,
        )
        members.append(member)
    return members
