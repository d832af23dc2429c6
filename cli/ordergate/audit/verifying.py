"""Takes a stream of records through the check, and says what it found."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict

from rich.console import Group, RenderableType

from ordergate.views.terminal import Json, facts, sections, text
from ordergate_contracts.errors import BadInput
from ordergate_domain.audit.chain import Head, Record
from ordergate_domain.audit.chain_check import ChainCheck, Standing

_LATE_SECONDS = 60


class Verification:
    def __init__(
        self, records: Iterable[Record], head: Head | None = None, key_ids: Collection[str] = ()
    ) -> None:
        self._records = iter(records)
        is_extract = bool(next(self._records).get("filters"))
        if is_extract and head:
            raise BadInput("--head: needs the whole record, and this export was filtered")
        self.check = ChainCheck(is_extract=is_extract, head=head, key_ids=key_ids)
        self._head = head
        self._lost_seals: list[int] = []

    def events(self) -> Iterator[tuple[Record, Standing]]:
        has_end = False
        for record in self._records:
            has_end = record["type"] == "end"
            if record["type"] == "key":
                self.check.add_key(record)
            elif record["type"] == "seal":
                self.check.add_seal(record)
            elif record["type"] == "event":
                if record.get("kind") == "seal_lost":
                    self._lost_seals = [*self._lost_seals[-9:], record["seq"]]
                yield record, self.check.add_event(record)
        self.check.finish(has_end=has_end)

    def run(self) -> Json:
        for _ in self.events():
            pass
        check = self.check
        return {
            "ok": not check.fault,
            "fault": check.fault and asdict(check.fault),
            "faults": check.fault_count,
            "sealed": check.sealed_count,
            "erased": check.erased_count,
            "withheld": check.withheld_count,
            "unsealed": check.unsealed_count,
            "unsealed_since": check.first_unsealed and check.first_unsealed.get("at"),
            "seals": check.seal_count,
            "key_ids": sorted(check.signers),
            "warnings": list(self._warnings()),
        }

    def _warnings(self) -> Iterator[str]:
        check = self.check
        if check.is_extract:
            yield "This export was filtered, so it cannot show that no event is missing."
        elif not self._head:
            yield "Only a head that was saved earlier shows a cut tail: see --save-head and --head."
        if check.withheld_count:
            yield (
                f"The words of {check.withheld_count:,} events were withheld as other people's "
                "chat, and so were not checked. An admin's token gets them."
            )
        if not check.trusted:
            yield "The keys were taken as listed. To trust only your own, give --key or --head."
        if check.longest_wait_seconds > _LATE_SECONDS:
            yield (
                f"An event waited {check.longest_wait_seconds:,.0f} s for its seal: control was "
                "not sealing then, or seals were removed and made again."
            )
        if self._lost_seals:
            yield (
                f"Control saw seals vanish (event {', '.join(map(str, self._lost_seals))}): the "
                "database was restored or tampered with."
            )


def in_words(result: Json, head_note: str | None) -> RenderableType:
    if fault := result["fault"]:
        title = text("Not intact: ", "bold red") + text(f"{fault['detail']}.")
    elif result["sealed"]:
        title = text("Intact: ", "bold green") + text("every sealed event matches its seal.")
    else:
        title = text("Nothing is sealed yet. The control service does that.", "yellow")
    since = result["unsealed_since"]
    about = {
        "Run": fault and fault["run_id"],
        "Later faults": result["faults"] > 1 and f"{result['faults'] - 1:,}",
        "Verified": f"{result['sealed']:,} events, under {result['seals']:,} seals",
        "Erased": result["erased"]
        and f"the free text of {result['erased']:,} of them, by retention",
        "Not sealed yet": f"{result['unsealed']:,}"
        + (f", since {since!s:.19} UTC" if since else ""),
        "Signed by": "\n".join(result["key_ids"]),
        "Head": head_note,
    }
    warnings = [] if fault else [text(warning, "yellow") for warning in result["warnings"]]
    return sections(Group(title, facts(about)), Group(*warnings) if warnings else None)
