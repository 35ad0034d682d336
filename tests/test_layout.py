"""Rules of the layout that import-linter cannot hold."""

import re

from checkout import ROOT


def test_only_the_runtime_and_the_compiler_handle_raw_addresses():
    sources = [*(ROOT / "bunny_envs").rglob("*.py"), *(ROOT / "training").rglob("*.py")]
    raw = re.compile(
        r"\baddress_of\b|\.address\b|_address\b(?<!_ip_address)(?<!check_address)|\w\.at\("
    )
    allowed = [ROOT / "bunny_envs/runtime", ROOT / "bunny_envs/engine/jit"]
    handlers = [
        path for path in sources if raw.search(re.sub(r"np\.\w+\.at\(", "", path.read_text()))
    ]
    assert handlers
    assert [path for path in handlers if not any(map(path.is_relative_to, allowed))] == []
