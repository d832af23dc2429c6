"""`console`."""

from ordergate.commands import options
from ordergate.views.terminal import out, print_json, text


def console(
    user: options.As = None, home: options.Home = None, as_json: options.Json = False
) -> None:
    """Print a link that signs you in to the web console, once."""
    from ordergate.calls.api import connect

    link = connect(home, user, "admin").post("/sign-in-links")
    if as_json:
        print_json(link)
    else:
        out.print(text(link["url"]), soft_wrap=True)
