"""Finds the profile of a product among the built-in ones and the user's own."""

import math
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from lotwatch.errors import LotwatchError, quote
from lotwatch.profiles.profile import OWN_LIMITS, Limit, Profile
from lotwatch.records.names import (
    BUILT_IN_PROFILES,
    LONGEST_NAME,
    analyte_name,
    product_key,
    product_name,
    split_unit,
    squash,
)

_NO_PROFILE = Profile()
_LEGAL_MARKETS = ("cn", "eu", "us")
_MARKET_NAMES = {"china": "cn", "prc": "cn", "中国": "cn", "europe": "eu", "usa": "us", "unitedstates": "us"}


class Profiles:
    """A user's file that has a built-in's name, or `extends` one, is laid over it.

    One file given together with a `product` is that product's profile, whatever its own name.
    """

    def __init__(self, paths: Iterable[Path] = (), product: str | None = None) -> None:
        self._documents: dict[str, dict[str, Any]] = {}
        self._profiles: dict[str, Profile] = {}
        for built_in in BUILT_IN_PROFILES.glob("*.toml"):
            self._add(built_in.name, built_in.read_bytes())
        self.own: list[str] = []
        self._remembered = lru_cache(maxsize=4096)(self._has_analyte)
        own = [file for path in paths for file in (sorted(path.glob("*.toml")) if path.is_dir() else [path])]
        for file in own:
            try:
                content = file.read_bytes()
            except OSError as error:
                raise LotwatchError(f"cannot read the profile {file}: {error.strerror}") from error
            name = self._add(str(file), content)
            if product and len(own) == 1 and self.of(product).name != name:
                name = self._add(str(file), content, product)
            self.own.append(name)

    @property
    def names(self) -> list[str]:
        return sorted(profile.name for profile in self._profiles.values())

    def of(self, product: str) -> Profile:
        """The profile of `raw-milk/plant-a`, or else of `raw-milk`, or else an empty one."""
        while product:
            if profile := self._profiles.get(product_key(product)):
                return profile
            product = product.rpartition("/")[0]
        return _NO_PROFILE

    def _has_analyte(self, product: str, heading: str) -> bool:
        profile = self.of(product_name(product))
        return profile.lists(heading) or profile.lists(split_unit(heading)[0])

    def has_analyte(self, product: str, heading: str) -> bool:
        return len(heading) <= LONGEST_NAME and self._remembered(product, heading)

    def choose_markets(self, given: Iterable[str]) -> tuple[str, ...] | None:
        """The markets that a user named, or None for all of them."""
        markets = tuple(_market(name) for text in given for name in text.replace(",", " ").split())
        known = {limit.market for profile in self._profiles.values() for limit in profile.limits}
        known = (known | {*_LEGAL_MARKETS}) - {OWN_LIMITS}
        if unknown := set(markets) - known - {"all"}:
            raise LotwatchError(
                f"unknown market {quote(min(unknown))}; use {', '.join(sorted(known))} or all"
            )
        return None if not markets or "all" in markets else markets

    def _add(self, source: str, content: bytes, name: str | None = None) -> str:
        try:
            document = tomllib.loads(content.decode("utf-8-sig"))
            document["name"] = name = name or product_name(str(document.get("name", Path(source).stem)))
            base = self._base_of(document)
            msgspec.convert(document, Profile)  # By itself first, so that an error gives its own place.
            document = _lay_over(base, document)
            self._profiles[product_key(name)] = _checked(msgspec.convert(document, Profile))
        except (ValueError, RecursionError) as error:
            raise LotwatchError(f"profile {source}: {error}") from error
        self._documents[product_key(name)] = document
        return name

    def _base_of(self, document: dict[str, Any]) -> dict[str, Any]:
        if "extends" not in document:
            return self._documents.get(product_key(self.of(document["name"]).name), {})
        base = str(document.pop("extends"))
        if product_key(base) not in self._documents:
            raise ValueError(f"it extends {quote(base)}, which is not one of {', '.join(self.names)}")
        return self._documents[product_key(base)]


def _market(name: str) -> str:
    return _MARKET_NAMES.get(squash(name), name.casefold())


def _lay_over(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables merge and limits add up, so a user's file can tighten the law but never drop it."""
    merged = base | own
    for key in base.keys() & own.keys():
        if isinstance(base[key], dict) and isinstance(own[key], dict):
            merged[key] = _lay_over(base[key], own[key])
        elif key == "limits" and isinstance(own[key], list):
            merged[key] = base[key] + own[key]
        elif key == "unit" and base[key] != own[key]:
            raise ValueError(f"inherited limits are in {base[key]}, so the unit cannot become {own[key]}")
    if isinstance(base.get("sources"), dict) and isinstance(own.get("sources", {}), dict):
        # A figure that the user changed must not keep the citation of the one that it replaces.
        inherited = {key: source for key, source in base["sources"].items() if key not in own}
        merged["sources"] = inherited | own.get("sources", {})
    return merged


def _checked(given: Profile) -> Profile:
    named = Profile(analytes={analyte_name(name): analyte for name, analyte in given.analytes.items()})
    if len(named.analytes) < len(given.analytes):
        raise ValueError("two of its [analytes] differ only in case or spacing")
    analytes = {
        name: msgspec.structs.replace(analyte, sum_of=tuple(map(named.analyte_named, analyte.sum_of)))
        for name, analyte in named.analytes.items()
    }
    limits = tuple(
        msgspec.structs.replace(
            limit, analyte=named.analyte_named(limit.analyte), market=_market(limit.market)
        )
        for limit in given.limits
    )
    parts = [part for analyte in analytes.values() for part in analyte.sum_of]
    if missing := {*parts, *(limit.analyte for limit in limits)} - analytes.keys():
        raise ValueError(f"{quote(min(missing))} is used, but has no [analytes.{min(missing)}] table")
    for name, analyte in analytes.items():
        if any(analytes[part].unit != analyte.unit for part in analyte.sum_of):
            raise ValueError(f"{name} is a sum, so its parts must all be in its unit")
    for limit in limits:
        _check_limit(limit)
    exposure = {named.analyte_named(name): table for name, table in given.exposure.items()}
    return msgspec.structs.replace(given, analytes=analytes, limits=limits, exposure=exposure)


def _check_limit(limit: Limit) -> None:
    bounds = [bound for bound in (limit.min, limit.max) if bound is not None]
    if bool(bounds) == bool(limit.must_be):
        raise ValueError(f"a limit on {limit.analyte} needs min or max, or else must_be")
    if not all(map(math.isfinite, bounds)) or bounds != sorted(bounds):
        raise ValueError(f"a limit on {limit.analyte} needs finite bounds, with min not above max")
    if limit.since and limit.until and limit.since >= limit.until:
        raise ValueError(f"a limit on {limit.analyte} ends before it starts")
