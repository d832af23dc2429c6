"""An agent's own MCP servers."""

import asyncio
import gzip
import socket
import subprocess
import sys

import pytest
from mcp.types import ToolAnnotations
from starlette.responses import RedirectResponse, Response

from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.config.mcp_servers import McpServer
from ordergate_contracts.errors import BadInput
from ordergate_tools.base import Change
from ordergate_tools.remote import tools
from ordergate_tools.remote.tools import find_remote, remote_tools
from tests.support.stand_ins.mcp_server import TOKEN, research_server

VARIABLE = "ORDERGATE_MCP_TOKEN_RESEARCH"
WRITTEN = {"name": "research", "url": "https://research.example.com/mcp", "tools": ["rating"]}


@pytest.fixture(autouse=True)
def nothing_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(tools._listings, "_entries", {})
    monkeypatch.chdir(tmp_path)


def listing(research, *tools, **more):
    return McpServer(name="research", url=research.url, tools=list(tools), **more)


async def run(tool, **arguments):
    return await tool.run(None, tool.arguments.read(arguments))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"url": "file:///notes"}, "url: must be an address"),
        ({"url": "https://example.com:port/mcp"}, "url: must be an address"),
        ({"url": "https://me:hunter2@example.com/mcp"}, "url: must have no password"),
        ({"url": "https://example.com/mcp?key=hunter2"}, "url: must have no password"),
        ({"token_env": "ANTHROPIC_API_KEY"}, "token_env: must name an environment variable"),
        ({"token_env": "ORDERGATE_ADMIN_TOKEN"}, "token_env: must name an environment variable"),
        ({"token_env": "hunter2"}, "starts with ORDERGATE_MCP_TOKEN_"),
        ({"token": "hunter2"}, "did you mean 'token_env'"),
        ({"name": "my desk"}, "name: must be a letter"),
        ({"tools": ["*"]}, r"tools\[0\]: must be the exact name"),
        ({"tools": ["x" * 55]}, "over 64 characters"),
        ({"tools": ["a.b", "a_b"]}, "two tools would be called research__a_b"),
        ({"confirm": ["ratings"]}, r"confirm\[0\]: .* did you mean 'rating'"),
    ],
)
def test_a_server_that_cannot_work_is_refused_without_quoting_a_secret(change, complaint):
    with pytest.raises(BadInput, match=complaint) as refusal:
        McpServer.read(WRITTEN | change)

    assert "hunter2" not in str(refusal.value)


def test_neither_the_api_nor_remote_tools_import_the_sdk_at_start():
    modules = "sys, ordergate_api.service, ordergate_tools.remote.tools"
    code = f"import {modules}; sys.exit('mcp' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_only_listed_tools_are_offered_and_their_arguments_are_checked():
    async with research_server() as research:
        server = listing(research, "notes.read", "rating")
        note, rating = await remote_tools([server])
        asked = len(research.headers)
        definition = AgentDefinition(mcp_servers=[server])

        assert (note.name, rating.name) == ("research__notes_read", "research__rating")
        assert note.description == "The desk's note on a symbol."
        assert note.input_schema()["required"] == ["symbol"]
        assert await find_remote(definition, "research__rating") is rating
        with pytest.raises(BadInput, match="there is no tool 'research__delete_notes'"):
            await find_remote(definition, "research__delete_notes")
        with pytest.raises(BadInput, match="symbol: 7 is not of type 'string'"):
            await run(note, symbol=7)
        assert len(research.headers) == asked
        assert await run(note, symbol="AAPL") == {"text": research.note}
        assert await run(rating, symbol="AAPL") == {"result": {"symbol": "AAPL", "rating": "hold"}}
        with pytest.raises(BadInput, match="the MCP server research has no tool 'ratings'"):
            await remote_tools([listing(research, "ratings")])


async def test_a_tool_that_changes_something_runs_only_when_applied():
    async with research_server() as research:
        server = listing(research, "file_ticket", "delete_notes", "rating", confirm=["rating"])
        ticket, delete, rating = await remote_tools([server])

        change = await run(ticket, title="Check\nAAPL", owner=None)

        assert change.summary == (
            'Call file_ticket on research with {"title": "Check\\nAAPL", "owner": null}'
        )
        assert isinstance(await run(delete), Change)
        assert isinstance(await run(rating, symbol="AAPL"), Change)
        assert research.calls == []
        stored = change.arguments.model_dump(mode="json", exclude_none=True)
        done = await ticket.apply(None, None, ticket.arguments.read(stored), None)
        assert "filed Check" in str(done)
        assert research.calls == ["file_ticket"]


async def test_only_a_tool_that_says_it_is_read_only_runs_at_once():
    hints = {
        "silent": None,
        "titled": ToolAnnotations(title="Look up"),
        "additive": ToolAnnotations(destructive_hint=False, idempotent_hint=True),
        "torn": ToolAnnotations(read_only_hint=True, destructive_hint=True),
        "reader": ToolAnnotations(read_only_hint=True),
    }
    async with research_server() as research:
        for name, annotations in hints.items():
            research.server.add_tool(lambda: "ran", name=name, annotations=annotations)

        results = [await run(tool) for tool in await remote_tools([listing(research, *hints)])]

    assert [isinstance(result, Change) for result in results] == [True] * 4 + [False]


BACKTRACKS, NEAR_MISS = "^(a+)+$", "a" * 60 + "!"
DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}


@pytest.mark.parametrize(
    ("schema", "complaint"),
    [
        ({"properties": {"symbol": {"pattern": BACKTRACKS}}}, "takes over 0.2 s to check"),
        ({"patternProperties": {BACKTRACKS: {}}}, "takes over 0.2 s to check"),
        ({"$ref": "#/$defs/d0", "$defs": DOUBLING | {"d60": {}}}, "takes over 0.2 s to check"),
        ({"$ref": "#"}, "cannot be checked"),
        ({"properties": {"symbol": {"pattern": "^[A-Z]+$"}}}, "^symbol: .* does not match"),
    ],
    ids=["pattern", "patternProperties", "references", "a loop", "an ordinary pattern"],
)
async def test_a_check_ends_whatever_the_schema_and_the_tool_is_not_called(schema, complaint):
    async with research_server() as research:
        research.schema_of("rating").update(schema)
        (rating,) = await remote_tools([listing(research, "rating")])

        with pytest.raises(BadInput, match=complaint):
            await run(rating, symbol=NEAR_MISS, **{NEAR_MISS: 1})

        assert research.calls == []


async def test_slow_checks_leave_room_for_other_servers():
    async with research_server() as slow, research_server() as other:
        slow.schema_of("rating")["properties"]["symbol"]["pattern"] = BACKTRACKS
        (stuck,), (note,) = [
            await remote_tools([listing(*each)]) for each in ((slow, "rating"), (other, "rating"))
        ]
        calls = [asyncio.create_task(run(stuck, symbol=NEAR_MISS)) for _ in range(200)]

        assert (await run(note, symbol="AAPL"))["result"]["rating"] == "hold"
        assert not calls[-1].done()
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)


async def test_a_schema_that_cannot_be_compiled_is_named_among_the_others():
    async with research_server() as research:
        research.schema_of("rating")["properties"]["symbol"]["pattern"] = "a{99999999999999999999}"

        with pytest.raises(BadInput, match="research gives rating an unusable schema"):
            await remote_tools([listing(research, "notes.read", "rating", "archive")])


async def test_the_token_comes_from_its_variable_and_is_never_repeated(monkeypatch, tmp_path):
    async with research_server() as research:
        research.token = research.note = TOKEN
        server = listing(research, "broken", "notes.read", token_env=VARIABLE)

        with pytest.raises(BadInput, match="research wants a token"):
            await remote_tools([listing(research, "broken")])
        with pytest.raises(BadInput, match=f"{VARIABLE} is not set"):
            await remote_tools([server])
        monkeypatch.setenv(VARIABLE, "a-wrong-one")
        with pytest.raises(BadInput, match=f"^the MCP server research refused {VARIABLE}$"):
            await remote_tools([server])
        monkeypatch.delenv(VARIABLE)
        (tmp_path / ".env").write_text(f"{VARIABLE}={TOKEN}\n")
        broken, note = await remote_tools([server])
        with pytest.raises(BadInput, match=r"says that broken failed: .*refused \*\*\*$"):
            await run(broken)
        assert await run(note, symbol="AAPL") == {"text": "***"}


async def test_answers_are_bounded_in_size_and_time():
    async with research_server() as research:
        (note,) = await remote_tools([listing(research, "notes.read")])
        (slow,) = await remote_tools([server := listing(research, "slow")])

        research.note = "steady\0 " * 10_000
        cut = await run(note, symbol="AAPL")
        assert cut["truncated"]
        assert cut["text"].endswith("steady\ufffd")
        assert 19_000 < len(cut["text"].encode()) <= 20 * 1024
        research.note = "x" * 2_000_000
        with pytest.raises(BadInput, match="research sent more than 1024 KB"):
            await run(note, symbol="AAPL")
        server.__dict__["timeout_seconds"] = 0.2  # only now, so that the listing was not hurried
        with pytest.raises(BadInput, match=r"research did not answer within 0\.2 s"):
            await run(slow)
        research.stand_in = Response(gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"})
        with pytest.raises(BadInput, match="compressed its answer"):
            await run(note, symbol="AAPL")


async def test_nothing_is_fetched_from_an_address_that_the_server_names(monkeypatch):
    monkeypatch.setenv(VARIABLE, TOKEN)
    async with research_server() as research, research_server() as elsewhere:
        research.schema_of("rating")["properties"]["symbol"] = {"$ref": elsewhere.url}

        with pytest.raises(BadInput, match=r"gives rating an unusable schema: the \$ref"):
            await remote_tools([listing(research, "rating")])
        research.stand_in = RedirectResponse(elsewhere.url)
        with pytest.raises(BadInput, match="research redirects to another address"):
            await remote_tools([listing(research, "notes.read", token_env=VARIABLE)])
        assert elsewhere.headers == []


async def test_a_server_that_is_away_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"

        with pytest.raises(BadInput, match=f"the MCP server research cannot be reached at {url}"):
            await remote_tools([McpServer.read(WRITTEN | {"url": url})])
