"""`run`, `runs`, `show` and `cancel`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from ordergate.commands import file_options, options
from ordergate.failures import Unusable
from ordergate.views.run_view import orders_in_words, run_record, run_summary
from ordergate.views.terminal import command, dollars, err, out, print_json, state, table, text
from ordergate.views.trajectory_view import trajectory
from ordergate.views.verdict_view import priced_by
from ordergate_contracts.errors import BadInput

if TYPE_CHECKING:
    from ordergate.calls.api import Api

_FINE = ("completed", "awaiting_approval")
# A signal cannot be empty, so this is sent to a planner that needs nothing but the account.
_STANDING_REQUESTS = {"risk_monitor": "Measure the account's risk."}


def run(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="Which agent plans it.")],
    words: Annotated[str | None, typer.Argument(metavar="TEXT", help="The signal.")] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="JSON, YAML, or an export of positions or bars. Repeat it to merge files.",
        ),
    ] = None,
    example: Annotated[
        int | None, typer.Option(metavar="N", help="Send the agent's Nth example.")
    ] = None,
    symbol: Annotated[
        str | None, typer.Option(metavar="TICKER", help="What the signal is about.")
    ] = None,
    signal_id: Annotated[
        str | None,
        typer.Option(
            "--id", metavar="ID", help="The signal's id. Sent twice, one id makes one run."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and release nothing.")
    ] = False,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
    kind: file_options.Kind = None,
    date_order: file_options.DateOrder = None,
    decimal: file_options.DecimalMark = None,
    separator: file_options.Separator = None,
    encoding: file_options.Encoding = None,
    timezone: file_options.Timezone = None,
    columns: file_options.Columns = None,
    ticker: file_options.Ticker = None,
) -> None:
    """Send a signal and show what came of it."""
    from ordergate.calls import sending
    from ordergate.calls.api import connect

    api = connect(home, user, "trader")
    path = f"/agents/{quote(agent, safe='')}"
    llm = _agent(api, path, agent, home)["llm"]
    signal = {}
    if example is not None:
        signal = sending.example_signal(api.get(f"{path}/examples")["items"], example)
    elif words is None and not data and symbol is None:
        words = _STANDING_REQUESTS.get(llm.get("planner") or agent)
        if words is None:
            raise BadInput("give the signal as TEXT, with --data FILE, or with --example 1")
    if data:
        from ordergate_importers.data_file import read_signal_data

        reading = file_options.read_options(
            kind=kind,
            date_order=date_order,
            decimal=decimal,
            separator=separator,
            encoding=encoding,
            timezone=timezone,
            columns=columns,
            ticker=ticker,
        )
        files = []
        for file in data:
            content, warnings = read_signal_data(file, reading)
            files.append((file, content))
            for warning in warnings:
                err.print(text("warning: ", "yellow") + text(warning))
        signal = sending.with_files(signal, files, is_external=llm["provider"] == "external")
    given = {"input": words, "symbol": symbol, "id": signal_id, "dry_run": dry_run or None}
    signal |= {key: value for key, value in given.items() if value is not None}
    result = sending.send(api, path, signal, home)
    if as_json:
        print_json(result)
    else:
        out.print(run_summary(result))
        if result["status"] == "awaiting_approval":
            approve = command("approve", result["approval"]["id"], home=home)
            out.print(text(f"\nTo decide (or use reject): {approve}"), soft_wrap=True)
        if any(event["kind"] == "confirmation_asked" for event in result["events"]):
            out.print(text("\nTo confirm or decline, open this run in the console."))
    raise typer.Exit(0 if result["status"] in _FINE else 1)


def _agent(api: "Api", path: str, name: str, home: Path | None) -> Any:
    try:
        return api.get(path)
    except Unusable as error:
        from ordergate.calls.config_hints import why_unknown

        if error.problem["code"] == "not_found" and (cause := why_unknown(name, home)):
            raise Unusable(**error.problem | {"detail": cause}) from None
        raise


def runs(
    status: Annotated[
        str | None, typer.Option(metavar="WORD", help="Such as blocked or completed.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's.")] = None,
    signal_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Only the run of this signal.")
    ] = None,
    symbol: Annotated[
        str | None, typer.Option(metavar="TICKER", help="Only those that name this symbol.")
    ] = None,
    sender: Annotated[str | None, typer.Option(metavar="USER", help="Only this sender's.")] = None,
    account: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this account's.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="From this date or ISO time, or a span such as 7d."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Before this date or ISO time.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List dry runs instead.")] = False,
    limit: options.Limit = 20,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """List runs, newest first."""
    from ordergate.calls.api import connect
    from ordergate.commands.time_span import read_span

    wanted = {"status": status, "agent": agent, "signal_id": signal_id, "dry_run": dry_run or None}
    wanted |= {"symbol": symbol, "sender": sender, "account": account} | read_span(since, until)
    listing = connect(home, user, "viewer").get("/runs", limit=limit, **wanted)
    found = listing["items"]
    if as_json:
        print_json(listing)
    elif found:
        rows = [
            [
                *(each["id"], each["received_at"][5:16].replace("T", " "), each["agent"]),
                state(each["status"]),
                _gist(each),
            ]
            for each in found
        ]
        note = priced_by([action for each in found for action in each["actions"]])
        out.print(table("Run", "UTC", "Agent", "Status", "Actions", rows=rows, note=note))
        if listing["next"]:
            out.print("There are older ones too; raise --limit to see them.")
    elif any(wanted.values()):
        out.print("No run matches.")
    else:
        first = command("run", "portfolio_rebalancer", "--example", "1", home=home)
        out.print(text(f"No runs. To send a signal: {first}"), soft_wrap=True)


def _gist(run: dict[str, Any]) -> str:
    if not run["actions"]:
        return str(run["reason"] or "none")
    worth = f", worth {dollars(run['notional_usd'])}" if run["notional_usd"] else ""
    return ("dry run: " if run["dry_run"] else "") + orders_in_words(run["actions"]) + worth


def show(
    run_id: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="Of a run or its approval. Default: the newest."),
    ] = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Show one run's whole record, from its signal to its fills."""
    from ordergate.calls.api import connect

    api = connect(home, user, "viewer")
    if run_id is None:
        if not (newest := api.get("/runs", limit=1)["items"]):
            raise BadInput("there are no runs yet; send a signal with `ordergate run`")
        run_id = newest[0]["id"]
    record = api.get(_path(api, run_id))
    if as_json:
        print_json(record)
    else:
        steps = record["trajectory"]
        out.print(run_record(record, trajectory(steps) if steps else None))


def cancel(
    run_id: Annotated[str, typer.Argument(metavar="ID", help="Of a run or its approval.")],
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Cancel a run that has not ended, or its scheduled orders."""
    from ordergate.calls.api import connect

    api = connect(home, user, "admin")
    record = api.post(f"{_path(api, run_id)}/cancel")
    if as_json:
        print_json(record)
    else:
        out.print(run_summary(record))


def _path(api: "Api", given: str) -> str:
    name = quote(given, safe="")
    return f"/runs/{api.get(f'/approvals/{name}')['run_id'] if name.startswith('apr_') else name}"
