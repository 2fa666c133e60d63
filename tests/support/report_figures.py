"""Draw the panels of a report's figures, so that tests can read their artists."""

from matplotlib.figure import Figure

from seldbench.reports.output.figure_files import draw_chart


def get_element(sections, name):
    (element,) = (element for section in sections for element in section.elements if element.name == name)
    return element


def draw_panel(sections, figure_name, title_prefix):
    """Return the axes of the one panel whose title starts with `title_prefix`."""
    (panel,) = (panel for panel in get_element(sections, figure_name).panels if panel.title.startswith(title_prefix))
    axes = Figure().add_subplot()
    draw_chart(panel.chart, axes)
    return axes
