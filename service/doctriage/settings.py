"""A project's settings: what each means, its default, and how its text is read."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Self

from cronsim import CronSim, CronSimError

from doctriage.errors import InvalidInputError
from doctriage_models import (
    LEARNERS,
    ZONES,
    Aim,
    LeastCost,
    ModelError,
    ReviewBudget,
    TargetAccuracy,
    TrainingOptions,
)
from doctriage_rules import LANGUAGES

MAX_VALUE = 10_000
LABEL_THRESHOLD = "threshold."
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Kind:
    expected: str
    read: Callable[[str], Any]
    choices: tuple[str, ...] = ()

    def or_unset(self, word: str) -> "Kind":
        unset = {word, "off", "none"} if word != "auto" else {word}
        return Kind(f"{self.expected}, or {word}", lambda s: None if s.lower() in unset else self.read(s))


@dataclass(frozen=True)
class Setting:
    default: str
    kind: Kind
    meaning: str


def _number(expected: str, low: float, high: float, read: Callable[[str], float] = float) -> Kind:
    def checked(text: str) -> float:
        value = float(text[:-1]) / 100 if high == 1 and text.endswith("%") else read(text)
        if not low <= value <= high:
            raise ValueError(text)
        return value

    return Kind(expected, checked)


def _choice(*names: str) -> Kind:
    return Kind(f"one of {', '.join(names)}", lambda text: names[names.index(text.lower())], names)


def _switch(text: str) -> bool:
    return ["off", "on", "false", "true", "no", "yes", "0", "1"].index(text.lower()) % 2 == 1


def _duration(text: str) -> timedelta:
    if not (found := re.fullmatch(r"([1-9][0-9]{0,3}) ?([smhdw])", text.lower())):
        raise ValueError(text)
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def _cron(text: str) -> str:
    try:
        next(CronSim(text, datetime.min.replace(year=2000, tzinfo=UTC)))
    except (CronSimError, StopIteration):
        raise ValueError(text) from None
    return text


_SWITCH = Kind("on or off", _switch)
_SHARE = _number("a share from 0 to 1, such as 0.95", 0, 1)
_AMOUNT = _number("a number from 0 to 1,000,000", 0, 1e6)
_POSITIVE = _number("a number above 0 and up to 1,000,000", math.ulp(0), 1e6)
_COUNT = _number("a whole number above 0", 1, 1e9, int)
_DURATION = Kind("a time such as 30m, 12h or 7d", _duration)
_NAMES = Kind("names with commas between", lambda text: tuple(filter(None, map(str.strip, text.split(",")))))
_PATTERNS = Kind("regular expressions with spaces between", lambda text: tuple(text.split()))
_THRESHOLD = _AMOUNT.or_unset("auto")
_AIMS = {
    "target_accuracy": "target_accuracy",
    "review_budget": "review_budget",
    "cost.mistake": "cost",
    "cost.review": "cost",
}

SETTINGS: Mapping[str, Setting] = {
    "mode": Setting("multi", _choice("single", "multi"), "One label a document, or any number."),
    "allow_empty": Setting("false", _SWITCH, "Whether “no label” is an answer in a multi-label project."),
    "language": Setting("english", _choice(*LANGUAGES), "The language for stemming."),
    "threshold": Setting("auto", _THRESHOLD, "A number fixes t; auto derives it from the aim."),
    "aim": Setting(
        "target_accuracy",
        _choice("target_accuracy", "review_budget", "cost"),
        "What an automatic t aims at. It follows whichever of these was set last.",
    ),
    "target_accuracy": Setting("0.95", _SHARE, "The share of accepted documents that must be right."),
    "target_measure": Setting(
        "exact", _choice("exact", "labels"), "Judge whole label sets, or label precision and recall."
    ),
    "review_budget": Setting("none", _SHARE.or_unset("none"), "The share of documents people can review."),
    "cost.mistake": Setting("none", _POSITIVE.or_unset("none"), "What one wrong document costs."),
    "cost.review": Setting("none", _POSITIVE.or_unset("none"), "What one review costs."),
    "calibration": Setting("on", _SWITCH, "Off compares the raw margin with t."),
    "audit_rate": Setting("0.05", _SHARE, "The share of accepted documents that people check blind."),
    "audit_budget": Setting("500", _COUNT.or_unset("off"), "The most audits a day."),
    "review_deadline": Setting(
        "none", _DURATION.or_unset("none"), "After this wait a document is released with its best guess."
    ),
    "review_order": Setting("oldest", _choice("oldest", "useful"), "Which waiting documents come first."),
    "second_review_rate": Setting("0", _SHARE, "The share of answers that get a blind second review."),
    "retention": Setting("none", _DURATION.or_unset("none"), "Accepted documents are deleted after this."),
    "retrain.schedule": Setting(
        "0 3 * * *", Kind("a cron line such as '0 3 * * *'", _cron).or_unset("off"), "Cron, in UTC."
    ),
    "retrain.after_labels": Setting("200", _COUNT.or_unset("off"), "This many new labels start a run."),
    "learner": Setting("svm", _choice(*LEARNERS), "What trains."),
    "C": Setting("1", _POSITIVE, "The soft-margin penalty."),
    "encoder": Setting(
        "none", Kind("a hub name or a folder", str).or_unset("none"), "An optional sentence encoder."
    ),
    "features.stemming": Setting(
        "on" if TrainingOptions("multi").stemming else "off", _SWITCH, "Whether the model stems words."
    ),
    "features.max": Setting("off", _COUNT.or_unset("off"), "Keep only this many of the best features."),
    "features.metadata": Setting("none", _NAMES.or_unset("none"), "Metadata fields that the model reads."),
    "features.patterns": Setting(
        "none", _PATTERNS.or_unset("none"), "Patterns, such as part numbers, that each count as one word."
    ),
    **{
        f"zone.{zone}": Setting(f"{weight:g}", _AMOUNT, f"The weight of the {zone} features.")
        for zone, weight in ZONES.items()
    },
    "bootstrap.rules": Setting("off", _SWITCH, "Also learn from rule matches on unlabelled documents."),
    "bootstrap.self_training": Setting("off", _SWITCH, "Also learn from the model's surest guesses."),
}


@dataclass(frozen=True)
class Settings:
    """`chosen` holds what has been set, as text; everything else has its default."""

    chosen: Mapping[str, str]

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def text(self, key: str) -> str:
        return self.chosen.get(key, _setting(key).default)

    def texts(self) -> dict[str, str]:
        return {key: self.text(key) for key in {**SETTINGS, **self.chosen}}

    def changed(self, key: str, text: str) -> Self:
        kind, text = _setting(key).kind, text.strip()
        try:
            if not text.isprintable() or not 0 < len(text) <= MAX_VALUE:
                raise ValueError(text)
            value = kind.read(text)
        except ValueError:
            raise InvalidInputError(f"{key} must be {kind.expected}, not {text[:80]!r}.") from None
        chosen = {**self.chosen, key: text}
        if key in _AIMS and value is not None:
            chosen["aim"] = _AIMS[key]
        elif _AIMS.get(key) == self["aim"]:
            del chosen["aim"]
        elif key.startswith(LABEL_THRESHOLD) and value is None:
            del chosen[key]
        settings = type(self)(chosen)
        if settings["aim"] == "review_budget" and settings["review_budget"] is None:
            raise InvalidInputError("There is no review budget to aim at. Set review_budget instead.")
        try:
            settings.training_options()
        except ModelError as error:
            raise InvalidInputError(f"{key}: {error}") from None
        return settings

    @property
    def single(self) -> bool:
        return bool(self["mode"] == "single")

    @property
    def label_thresholds(self) -> dict[str, float]:
        fixed = (key for key in self.chosen if key.startswith(LABEL_THRESHOLD))
        return {key.removeprefix(LABEL_THRESHOLD): self[key] for key in fixed}

    @property
    def costs(self) -> LeastCost | None:
        mistake, review = self["cost.mistake"], self["cost.review"]
        return LeastCost(mistake, review) if mistake and review else None

    @property
    def aim(self) -> Aim:
        """Least cost needs both costs; until it has them, the target stays in force."""
        if self["aim"] == "review_budget":
            return ReviewBudget(self["review_budget"])
        if self["aim"] == "cost" and self.costs:
            return self.costs
        return TargetAccuracy(self["target_accuracy"], self["target_measure"])

    def training_options(self) -> TrainingOptions:
        return TrainingOptions(
            mode=self["mode"],
            language=self["language"],
            learner=self["learner"],
            C=self["C"],
            encoder=self["encoder"],
            zone_weights={zone: self[f"zone.{zone}"] for zone in ZONES},
            metadata_fields=self["features.metadata"] or (),
            stemming=self["features.stemming"],
            max_features=self["features.max"],
            patterns=self["features.patterns"] or (),
        )

    @cached_property
    def _values(self) -> dict[str, Any]:
        return {key: _setting(key).kind.read(text) for key, text in self.texts().items()}


def _setting(key: str) -> Setting:
    if key.startswith(LABEL_THRESHOLD):
        return SETTINGS["threshold"]
    if key not in SETTINGS:
        nearest = get_close_matches(key, SETTINGS, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "`doctriage config get` lists them."
        raise InvalidInputError(f"There is no setting {key[:80]!r}. {hint}")
    return SETTINGS[key]
