"""A small configuration folder."""

from ordergate_runtime.config.agent_versions import publish


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def small_config(folder):
    """One policy, one account, and the agent `scout` at v1."""
    write(folder / "policies/default.yaml", "name: default\ndescription: first\n")
    write(folder / "policies/accounts.yaml", "default: {cash_usd: 1000}\n")
    write(folder / "agents/scout/versions/v1.yaml", "purpose: first # as written\n")
    publish(folder, "scout", message="first", author="tester")
    return folder
