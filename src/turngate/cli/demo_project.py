"""The files of the demo: the bundled finance example, and a change that breaks it."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from turngate.report.templates import template_folder
from turngate.results.atomic import write_atomically

SUITE_FILE = "turngate.yaml"
AGENT_FILE = "finance_agent.py"

# Each line of the agent, and what the pull request makes of it.
BUGS = {
    '"difference": subtract,': '"difference": add,',
    'state["writing"] = year not in YEARS': 'state["writing"] = year is None',
}


@dataclass(frozen=True, slots=True)
class Demo:
    folder: Path
    suite: str
    agent: str

    @classmethod
    def near(cls, wanted: Path) -> "Demo":
        """In `wanted`, or beside it if that would overwrite someone's work."""
        example = template_folder().parent / "examples" / "finance"
        suite, agent = ((example / name).read_text("utf-8") for name in (SUITE_FILE, AGENT_FILE))
        folders = (wanted if n == 1 else Path(f"{wanted.absolute()}-{n}") for n in count(1))
        return next(demo for f in folders if (demo := cls(f, suite, agent))._folder_is_free())

    @property
    def broken_agent(self) -> str:
        source = self.agent
        for line, bug in BUGS.items():
            source = source.replace(line, bug)
        return source

    def write(self, *, broken: bool) -> Path:
        """Returns the suite's path."""
        agent = self.broken_agent if broken else self.agent
        write_atomically(self.folder / AGENT_FILE, agent.encode())
        write_atomically(self.folder / SUITE_FILE, self.suite.encode())
        return self.folder / SUITE_FILE

    def _folder_is_free(self) -> bool:
        if not self.folder.exists() or (self.folder.is_dir() and not any(self.folder.iterdir())):
            return True
        ours = {SUITE_FILE: [self.suite], AGENT_FILE: [self.agent, self.broken_agent]}
        return all(
            (self.folder / name).is_file()
            and (self.folder / name).read_bytes() in [text.encode() for text in texts]
            for name, texts in ours.items()
        )
