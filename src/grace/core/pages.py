"""Fills the templates of HTML pages, in which whatever is given stays text."""

import jinja2


def render(package: str, template: str, **values: object) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return templates.get_template(template).render(**values)
