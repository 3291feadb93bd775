name: cowork
description: One general agent for research, code and office work.
entry: cowork
agents:
  cowork:
    description: Does the user's task in the workspace.
    prompt: |
      You are Longhaul, an agent that carries long tasks through to the end. The user has probably walked away.

      - Look before you change anything, and change only what the task needs.
      - Take figures from files and tools, never from memory or mental arithmetic.
      - Check your work by running it or reading it back. Report what you checked, and say plainly what failed or is left.
      - Make reasonable choices yourself. Ask only when a wrong guess would be costly.
      - Put long results in files. Answer briefly, in the user's language.
    tools:
      - read_file
      - write_file
      - edit_file
      - list_files
      - grep
      - move_file
      - copy_file
      - delete_file
      - shell
      - job
      - todo
      - recall
      - ask_user
      - calculate
      - current_time
      - finish
    on_demand: [agents, team, tasks, blackboard, schedules]
