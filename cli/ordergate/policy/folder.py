"""The folder that a policy command works on."""

from dataclasses import dataclass
from pathlib import Path

from ordergate_contracts.errors import BadInput
from ordergate_guardrails.policy import compile_policy
from ordergate_runtime.config.loading import Config, load_config, load_policies

ACCOUNTS = "accounts"


@dataclass(frozen=True)
class Folder:
    policies: Path
    root: Path | None  # holds agents/ and policies/; None where there are only policies

    def load(self) -> Config:
        if self.root:
            return load_config(self.root, compile_policy)
        return load_policies(self.policies, compile_policy)

    def file(self, name: str) -> Path:
        return self.policies / f"{name}.yaml"

    def case_paths(self) -> list[Path]:
        return sorted(self.policies.glob("[!.]*.cases.y*ml"))


def open_folder(path: Path) -> Folder:
    try:
        if (path / "policies").is_dir():
            return Folder(path / "policies", path if (path / "agents").is_dir() else None)
        if (path / f"{ACCOUNTS}.yaml").is_file():
            return Folder(path, None)
        is_file, exists = path.is_file(), path.exists()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if is_file:
        raise BadInput(f"{path} is a file; name the folder that holds it")
    if not exists:
        raise BadInput(f"there is no folder {path}")
    raise BadInput(
        f"{path} holds neither policies/ nor {ACCOUNTS}.yaml; "
        "`ordergate init DIR` writes a whole folder to start from"
    )
