description: Drafts a text, and has its facts checked.

# Every agent's prompt starts with this. `include: [style.md]` adds files from this folder.
prompt: Answer in the user's language.

agents:
  writer:                         # the first agent is the one that you talk to
    description: Writes the text. # what other agents are told about it
    prompt: You write short, plain texts. Ask the researcher for any fact that you need.
    model: strong                 # fast, default, strong, or a model's id
    tools: [read, write_file, researcher] # tools, groups of tools, and agents
    judge: checker                # must pass the result first
  researcher:
    description: Finds facts in the workspace's files.
    prompt: You answer from the files, and name your sources.
    tools: [read]
    limits: {requests: 30}
  checker:
    description: Checks facts.
    prompt: You check each claim against the files.
    tools: [read]

# For a fixed order of work, add a topology: pipeline, supervisor, debate, vote or blackboard.
# topology:
#   kind: pipeline
#   stages: [researcher, writer, {approve: "Is this ready?"}]
