"""One analyte of one product, with what its profile says of limits, toxicology and intake."""

import math
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from lotwatch.models.exposure.risk import RiskScale, daily_dose
from lotwatch.models.exposure.tally import monday
from lotwatch.profiles.exposure import Exposure
from lotwatch.profiles.profile import Limit, Profile
from lotwatch.records import units
from lotwatch.records.names import analyte_name


def region_key(name: str) -> str:
    """Regions, like analytes, ignore case and spacing."""
    return analyte_name(name)


@dataclass(frozen=True)
class Subject:
    product: str
    analyte: str
    unit: str | None
    exposure: Exposure
    detection_limit: float | None
    # Maxima in the chosen markets, strictest first.
    limits: tuple[Limit, ...]

    @property
    def mg_per_kg(self) -> float | None:
        """The size of the unit, or None where it is no mass fraction and so gives no dose."""
        return units.factor(self.unit, "mg/kg") if self.unit else None

    def limit_in(self, week: int) -> tuple[float | None, str | None]:
        """The strictest maximum in force on the week's Thursday, and so on most of its days."""
        day = monday(week) + timedelta(days=3)
        for limit in self.limits:
            if limit.applies_on(day):
                return limit.max, limit.standard
        return None, None

    def risk_scale(self, regions: list[str], weeks: range) -> RiskScale:
        exposure = self.exposure
        regional = {region_key(name): grams for name, grams in exposure.regional_intake_g_per_day.items()}
        intake = [regional.get(region_key(name), exposure.intake_g_per_day) for name in regions]
        return RiskScale(
            dose=daily_dose(self.mg_per_kg or math.nan, np.array(intake, float), exposure.body_weight_kg),
            limit=np.array([self.limit_in(week)[0] for week in weeks], float),
            slope_factor=exposure.slope_factor or math.nan,
            bmdl10=exposure.bmdl10_mg_per_kg_day or math.nan,
            ilcr_threshold=exposure.ilcr_threshold,
            moe_threshold=exposure.moe_threshold,
        )


def subject_of(
    product: str, analyte: str, profile: Profile, markets: tuple[str, ...] | None, unit: str | None
) -> Subject:
    """`unit` is the one that results came in, for a profile that names none."""
    exposure = profile.exposure.get(analyte, Exposure())
    described = profile.analytes.get(analyte)
    maxima = [limit for limit in profile.limits_in(markets) if limit.analyte == analyte and limit.max]
    return Subject(
        product,
        analyte,
        unit=(described and described.unit) or unit,
        exposure=exposure,
        detection_limit=exposure.detection_limit or (described.detection_limit if described else None),
        limits=tuple(sorted(maxima, key=lambda limit: limit.max or 0)),
    )
