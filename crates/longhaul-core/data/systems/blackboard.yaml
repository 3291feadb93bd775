name: blackboard
description: Three workers take open tasks, share what they learn and post follow-ups, until none is left.
prompt: |
  Your team works in one shared folder. Take figures from files and tools, check your work, and use the user's language.
topology:
  kind: blackboard
  lead: coordinator
  workers: [worker-1, worker-2, worker-3]
agents:
  coordinator:
    description: Posts the first tasks, and writes the result.
    tools: [read, calculate, read_notes, read_artifact]
    artifact: result.md
    prompt: |
      You coordinate. Post the tasks that are clear from the start, each small enough for one worker. Where the work
      cannot be known yet, post one task that finds out and posts the rest. At the end, join the results into one
      answer, and point out where they conflict.
  worker-1: &worker
    description: Takes any open task.
    tools: [read, edit, commands, calculate, blackboard]
    skills: ["*"]
    prompt: |
      Do the task that you have claimed. Look at the blackboard first, so that you repeat nobody's work. Post a fact
      when you learn something that another task could use. Post a new task only if the user's request needs it and
      no task covers it. Answer briefly.
  worker-2: *worker
  worker-3: *worker
