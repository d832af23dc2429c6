"""`ordergate eval`."""

from typing import Annotated

import typer

from ordergate.commands import options
from ordergate.commands.author.agents import config_folder, published_agent
from ordergate.commands.options import argument, option
from ordergate.commands.start.stack import loading
from ordergate.views.terminal import out, print_json
from ordergate_contracts.errors import BadInput


def eval_(
    name: Annotated[str, argument("AGENT", "Whose examples to dry-run.")],
    against: Annotated[
        str | None, option("VERSION", "Show this one, published or a draft, beside the active one.")
    ] = None,
    config: options.ConfigFolder = None,
    market_data: options.MarketData = None,
    as_of: Annotated[
        str | None, option("TIME", "One market time, in place of each example's own.")
    ] = None,
    home: options.Home = None,
    install_servers: options.InstallServers = False,
    as_json: options.AsJson = False,
) -> None:
    """Dry-run an agent's examples and score them. Exits with 1 below its thresholds."""
    from ordergate.evaluation.versions import copy_with_active, version_file, version_files
    from ordergate_runtime.config.examples import read_examples
    from ordergate_runtime.config.settings import load_settings

    settings = load_settings(config=config, market_data=market_data, as_of=as_of)
    if settings.market_data == "bus":
        raise BadInput("eval cannot use the bus: give --market-data a folder of bars, or simulated")
    with config_folder(config, home) as folder:
        agent = published_agent(folder, config, name)
    versions = [agent.index.active_version, *([] if against is None else [against])]
    files = [version_file(agent, version) for version in versions]
    if not (examples := read_examples(agent)):
        raise BadInput(f"agent '{name}' has no examples; write one in {agent.folder / 'examples'}")
    if as_of:
        examples = [each.model_copy(update={"market_time": settings.as_of}) for each in examples]

    with loading():
        from ordergate.evaluation.dry_runs import Job, dry_run, throwaway_home
        from ordergate.evaluation.report import report
        from ordergate.evaluation.scores import score, total
        from ordergate.hosting.local import with_stand_ins
        from ordergate_guardrails.policy import compile_policy
        from ordergate_market.sources.selection import open_source
        from ordergate_runtime.config.loading import load_policies
        from ordergate_runtime.config.registry import read_definition
        from ordergate_runtime.config.yaml_file import read_yaml
        from ordergate_runtime.lifecycle.clock import MarketClock

    settings = with_stand_ins(settings)
    source = settings.market_data or ""
    # Read now, so that an error comes at once and names the user's own file.
    load_policies(folder / "policies", compile_policy)
    open_source(source, MarketClock(), settings)
    definitions = [read_definition(read_yaml(file)) for file in files]
    with throwaway_home() as scratch:
        jobs = []
        for place, (version, file) in enumerate(zip(versions, files, strict=True)):
            copy_with_active(folder, agent, file, copy := scratch / f"config-{place}")
            jobs += [
                Job(f"{name} {version}, example {number} of {len(examples)}", copy, name, example)
                for number, example in enumerate(examples, 1)
            ]
        settings = settings.model_copy(update={"home": scratch})
        runs = iter(dry_run(settings, jobs, install_servers))

    results = []
    for version, definition in zip(versions, definitions, strict=True):
        scores = [score(n, each, definition, next(runs)) for n, each in enumerate(examples, 1)]
        results.append(total(version, scores, definition.eval))
    # The older version is only the baseline: a fix must be able to pass.
    judged = max(results, key=lambda result: list(version_files(agent)).index(result.version))
    if as_json:
        about = {"agent": name, "passed": judged.passed, "judged": judged.version}
        print_json(about | {"market_data": source, "versions": [r.as_json() for r in results]})
    else:
        out.print(report(name, results, judged, source))
    raise typer.Exit(0 if judged.passed else 1)
