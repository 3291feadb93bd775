"""What the campaign runs: one play for each way in which agents work together, and three at once in a server."""

from dataclasses import dataclass, replace

from ..wire import Json
from .script import EFFECT, PART, Action, Play, Step

ANSWER: Step = []
WAIT: Action = ("wait_agents", {})
COMMAND: Action = ("shell", {"command": f"echo {EFFECT} >> {PART}.shell.effects"})
# It pauses on both sides of its effect, so that kills land there too.
SLOW_COMMAND: Action = ("shell", {"command": f"sleep 0.01; echo {EFFECT} >> {PART}.shell.effects; sleep 0.01"})
APPEND: Action = ("write_file", {"path": f"{PART}.tool.effects", "content": f"{EFFECT}\n", "append": True})
NOTE: Action = ("post_note", {"kind": "fact", "text": EFFECT})
WORK: list[Step] = [[COMMAND, APPEND], [APPEND, NOTE, SLOW_COMMAND]]
TOOLS = ["read", "edit", "shell", "post_note"]


@dataclass(frozen=True)
class Scenario:
    name: str
    plays: list[Play]
    is_served: bool = False


def _system(agents: str, **topology: object) -> Json:
    return {"agents": {name: {"tools": TOOLS} for name in agents.split()}, "topology": topology}


def _verdict(passes: bool) -> Step:
    return [("submit_verdict", {"pass": passes, "reason": "So I find."})]


def _task(name: str) -> Json:
    return {"id": name, "task": f"part:{name}"}


def _job(name: str, *after: str) -> Json:
    return _task(name) | {"agent": "worker", "after": after}


def _answer(part: str, step: int, done: str) -> str:
    return " ".join([f"[{part}#{step}]", *(f"done({name})" for name in sorted(done.split()))])


def solo(*steps: Step, tools: list[str] = TOOLS) -> Play:
    """A single agent that takes these steps and then answers."""
    system = {"agents": {"solo": {"tools": tools}}}
    return Play("single", system, {"solo": [*steps, ANSWER]}, _answer("solo", len(steps), "solo"))


SINGLE = replace(solo(*WORK, [("list_files", {})], *WORK, *WORK), settings={"until": "test -s solo.shell.effects"})

HIERARCHY = Play(
    "hierarchy",
    {
        "agents": {
            "chief": {"tools": [*TOOLS, "agents", "manager"]},
            "manager": {"tools": [*TOOLS, "clerk"], "judge": "critic"},
            "clerk": {"tools": TOOLS},
            "critic": {},
        }
    },
    {
        "chief": [
            [("spawn_agent", {"task": "part:fork", "background": True}), ("manager", {"task": "Manage."}), WAIT],
            [COMMAND, ("for_each", {"task": "part:{item}", "items": ["one", "two"]})],
            ANSWER,
        ],
        "manager": [[("clerk", {"task": "part:left"}), ("clerk", {"task": "part:right"}), APPEND], ANSWER],
        "critic": [_verdict(True)],
        **{part: [WORK[1], ANSWER] for part in ["fork", "left", "right", "one", "two"]},
    },
    _answer("chief", 2, "chief fork manager left right one two"),
)

PIPELINE = Play(
    "pipeline",
    _system(
        "finder writer critic",
        kind="pipeline",
        stages=["finder", {"approve": "Go on?"}, "writer", "critic"],
        review={"by": "critic", "back_to": "writer"},
    ),
    {
        "finder": [*WORK, ANSWER],
        "writer": [WORK[0], ANSWER, WORK[1], ANSWER],
        "critic": [_verdict(False), [COMMAND], _verdict(True)],
    },
    _answer("writer", 3, "finder writer"),
)

SUPERVISOR = Play(
    "supervisor",
    _system("lead worker", kind="supervisor", lead="lead", workers=["worker"]),
    {
        "lead": [
            [("submit_plan", {"tasks": [_job("x"), _job("y"), _job("z", "x", "y")]})],
            ANSWER,
        ],
        "x": [*WORK, ANSWER],
        "y": [WORK[0], [("finish", {"status": "failed", "result": "Not yet."})]],
        "y_again": [WORK[1], ANSWER],
        "z": [WORK[0], ANSWER],
    },
    _answer("lead", 1, "lead x y_again z"),
)

DEBATE = Play(
    "debate",
    _system("pro anti chair judge", kind="debate", debaters=["pro", "anti"], moderator="chair", judge="judge"),
    {
        **{part: [WORK[0], ANSWER, WORK[1], ANSWER] for part in ["pro", "anti"]},
        "chair": [_verdict(False), _verdict(True)],
        "judge": [[COMMAND], ANSWER],
    },
    _answer("judge", 1, "pro anti judge"),
)

VOTE = Play(
    "vote",
    _system("a b c", kind="vote", voters=["a", "b", "c"]),
    {
        part: [WORK[0], [APPEND, SLOW_COMMAND], WORK[0], [("submit_vote", {"answer": answer})]]
        for part, answer in [("a", "42"), ("b", "41"), ("c", "42")]
    },
    '42\n\nOf 3 attempts: 2 for "42", 1 for "41".',
)

BLACKBOARD = Play(
    "blackboard",
    _system("lead a b", kind="blackboard", lead="lead", workers=["a", "b"]),
    {
        "lead": [[("submit_plan", {"tasks": [_task("x"), _task("y")]})], ANSWER],
        "x": [WORK[0], [("post_task", _task("z"))], WORK[1], ANSWER],
        "y": [*WORK, ANSWER],
        "z": [*WORK, ANSWER],
    },
    _answer("lead", 1, "lead x y z"),
)

TEAM = Play(
    "team",
    {"agents": {"boss": {"tools": [*TOOLS, "team", "tasks"]}}},
    {
        "boss": [
            [("create_task", {"title": EFFECT, "worktree": True}), ("create_task", {"title": EFFECT})],
            [("add_member", {"name": "ann", "task": "Take task 1.", "plan_first": True}), WAIT],
            [
                ("review_plan", {"member": "ann", "approve": True}),
                ("add_member", {"name": "bob", "task": "Take task 2."}),
                WAIT,
            ],
            [("send_message", {"to": "ann", "text": EFFECT}), WAIT],
            [("stop_agent", {"id": "ann"}), ("stop_agent", {"id": "bob"})],
            ANSWER,
        ],
        "ann": [
            [("propose_plan", {"plan": "I will."})],
            [("claim_task", {"id": 1})],
            WORK[0],
            [("complete_task", {"result": "Merged."})],
            ANSWER,
            [SLOW_COMMAND],
            ANSWER,
        ],
        "bob": [[("claim_task", {"id": 2})], WORK[1], [("complete_task", {"result": "Done."})], ANSWER],
    },
    _answer("boss", 5, "boss ann bob"),
    needs_git=True,
)

SCENARIOS = [
    Scenario("server", [SINGLE, HIERARCHY, SUPERVISOR], is_served=True),
    *(
        Scenario(play.name, [play])
        for play in [TEAM, HIERARCHY, SINGLE, PIPELINE, SUPERVISOR, DEBATE, VOTE, BLACKBOARD]
    ),
]
