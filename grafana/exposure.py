"""A contaminant's risk in each region: the latest whole week, beside the forecast for the next."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from grafana.panels import Colours, Panel, bars, frame, lines, number, variable, words

_LINK = "/forecasts"
_LEVELS = {1: "low", 2: "medium", 3: "high"}
_WEEKS = {"observed": "latest week", "forecast": "forecast"}
# The figure, its title, what it means, and its unit.
_RISKS = (
    (
        "nipi",
        "Nemerow index",
        "The week's mean and highest results against the limit. Over 1 is high.",
        "none",
    ),
    ("ilcr", "Lifetime cancer risk", "The added risk, were the week's median eaten for a lifetime.", "sci"),
    ("moe", "Margin of exposure", "The benchmark dose over the intake. Lower is worse.", "locale"),
)
_LEVEL_COLOURS: Colours = {None: "green", 2: "orange", 3: "red"}


def exposure() -> Dashboard:
    variables = [
        variable("product", "lotwatch_exposure", several=False),
        variable("analyte", 'lotwatch_exposure{product="$product"}', several=False),
        variable("region", 'lotwatch_exposure{product="$product"}'),
    ]
    panels = [*map(_levels, _WEEKS), *_concentrations(), *_risks()]
    return frame("lotwatch-exposure", "BaP risk by region", "now-90d", variables, panels).refresh("1m")


def _figure(figure: str, source: str = "observed|forecast", by: str = "region") -> str:
    chosen = 'product="$product", analyte="$analyte", region=~"$region"'
    return f'max by ({by}) (lotwatch_exposure{{{chosen}, source=~"{source}", figure=~"{figure}"}})'


def _levels(source: str) -> Panel:
    panel = number(
        f"Risk level, {_WEEKS[source]}",
        "The console gives each region's weeks by date.",
        _figure("level", source),
        legend="{{region}}",
        link=_LINK,
        colours=_LEVEL_COLOURS,
    )
    return panel.mappings(words(_LEVELS)).span(12).height(6)


def _concentrations() -> list[Panel]:
    return [
        lines(
            "Weekly mean $analyte",
            "In the profile's unit. Each week is drawn from when it closed.",
            {"{{region}}": _figure("mean", "observed"), "limit": _figure("limit", by="analyte")},
            link=_LINK,
        ),
        bars(
            "Forecast mean $analyte, with its 90% interval",
            "In the profile's unit. The week's mean should lie between low and high nine times in ten.",
            _figure("low|mean|high", "forecast", by="region, figure"),
            "{{region}}: {{figure}}",
            link=_LINK,
        ),
    ]


def _risks() -> list[Panel]:
    return [
        bars(title, about, _figure(figure, by="region, source"), "{{region}}: {{source}}", link=_LINK)
        .unit(unit)
        .span(8)
        .height(12)
        for figure, title, about, unit in _RISKS
    ]
