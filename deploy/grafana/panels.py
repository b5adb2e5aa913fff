"""The kinds of panel and variable that the dashboards are made of."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    timeseries,
    trend,
)
from grafana_foundation_sdk.builders import stat as stat_panel
from grafana_foundation_sdk.builders import table as table_panel
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATASOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")


def matches(*variables):
    """Label matchers that take each variable's value as plain text.

    Grafana's own escaping for Prometheus lets a double quote through. A raw string can be ended
    only by a backtick, and `variable` offers no value that has one.
    """
    return ",".join(f"{name}=~`${{{name}:regex}}`" for name in variables)


def variable(name, series):
    return (
        dashboard.QueryVariable(name)
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {name})")
        .regex("/^[^`]+$/")
        .allow_custom_value(False)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.NATURAL_ASC)
    )


def board(uid, title, variables, rows):
    """`rows` maps a row's title to its panels."""
    links = dashboard.DashboardLink("streameval").type(model.DashboardLinkType.DASHBOARDS)
    built = (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["streameval"])
        .link(links.tags(["streameval"]).keep_time(True).include_vars(True))
        .time("now-1h", "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(variable("instance", "streameval_build_info"))
    )
    for each in variables:
        built.with_variable(each)
    for heading, panels in rows.items():
        built.with_row(dashboard.Row(heading))
        for panel in panels:
            built.with_panel(panel)
    built = built.build()
    for number, panel in enumerate(built.panels, 1):
        panel.id_val = number
    return built


def graph(title, about, queries, *, unit="short", span=8):
    """`queries` maps a legend to its PromQL."""
    legend = common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)
    panel = timeseries.Panel().unit(unit).line_width(2).legend(legend).axis_soft_min(0)
    panel.tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
    return _panel(panel, title, about, span, 8, [_query(*each) for each in queries.items()])


def dashed(panel, query_id):
    style = model.DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [8, 8]})
    return panel.override_by_query(query_id, [style])


def stat(title, about, query, *, unit="short", span=4, bad=None):
    """With `bad`, the value is red when it is "zero" or "nonzero", and else green."""
    colours = {None: ("text", "text"), "zero": ("red", "green"), "nonzero": ("green", "red")}[bad]
    steps = [model.Threshold(None, colours[0]), model.Threshold(1e-9, colours[1])]
    panel = (
        stat_panel.Panel()
        .unit(unit)
        .no_value("undefined")
        .graph_mode(options.BigValueGraphMode.NONE)
        .reduce_options(_last())
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    )
    if unit == "bool":
        panel.unit("bool_yes_no")
    return _panel(panel, title, about, span, 4, [_query(title, query).instant()])


def bars(title, about, legend, query, *, unit="short", span=8):
    """A bar for each series, in the order that the query gives them."""
    panel = (
        bargauge.Panel()
        .unit(unit)
        .min(0)
        .orientation(options.VizOrientation.HORIZONTAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("blue"))
        .reduce_options(_last())
    )
    return _panel(panel, title, about, span, 8, [_query(legend, query).instant()])


def table(title, about, query, *steps, span=8):
    panel = table_panel.Panel().transformations(list(steps))
    return _panel(panel, title, about, span, 8, [_rows(query)])


def curve(title, about, query, x, y, *, span=8):
    """The value of each series against its label `x`."""
    steps = [
        step("convertFieldType", conversions=[{"targetField": x, "destinationType": "number"}]),
        step("sortBy", sort=[{"field": x}]),
        step("organize", excludeByName={"Time": True}, renameByName={"Value": y}),
    ]
    panel = trend.Panel().x_field(x).min(0).line_width(2).fill_opacity(10).transformations(steps)
    return _panel(panel, title, about, span, 8, [_rows(query)])


def step(name, **settings):
    return model.DataTransformerConfig(id_val=name, options=settings)


def _last():
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _query(legend, expression):
    return prometheus.Dataquery().datasource(DATASOURCE).expr(expression).legend_format(legend)


def _rows(expression):
    return _query("__auto", expression).instant().format(PromQueryFormat.TABLE)


def _panel(panel, title, about, span, height, queries):
    for letter, query in zip(ascii_uppercase, queries, strict=False):
        panel.with_target(query.ref_id(letter))
    return panel.title(title).description(about).datasource(DATASOURCE).span(span).height(height)
