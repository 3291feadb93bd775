# The tools that a system can give an agent, in groups. A group's name stands for all its tools.
groups:
  read:
    about: read, list and search files
    tools: [read_file, list_files, grep]
  edit:
    about: write, edit, move, copy and delete files
    tools: [write_file, edit_file, move_file, copy_file, delete_file]
  commands:
    about: run commands
    tools: [shell, job]
  basics:
    about: to-dos, questions to the user, arithmetic and the time
    tools: [todo, ask_user, calculate, current_time, recall, finish]
  documents:
    about: read documents page by page; write XLSX, DOCX, PPTX and PDF; BibTeX
    tools: [ask_document, read_document, write_spreadsheet, write_document, write_slides, build_pdf, bibliography]
  web:
    about: search the web and papers, fetch, download, use a browser
    tools: [web_search, search_papers, fetch_page, download, browser]
  media:
    about: generate images, transcribe audio
    tools: [generate_image, transcribe_audio]
  memory:
    about: search, read and write notes that outlast runs
    tools: [search_memory, read_memory, write_memory]
  agents:
    about: hand work to fresh sub-agents, or run one for each item of a list or glob
    tools: [spawn_agent, for_each, wait_agents, stop_agent]
  team:
    about: lead long-lived team members
    tools: [add_member, send_message, review_plan, wait_agents, stop_agent]
  tasks:
    about: the workspace's task board, which outlasts runs, and git worktrees
    tools: [create_task, list_tasks, claim_task, complete_task, release_task]
  blackboard:
    about: notes and artifacts that this run's agents share
    tools: [post_note, read_notes, save_artifact, read_artifact]
  schedules:
    about: start a run later, or repeatedly
    tools: [create_schedule, list_schedules, delete_schedule]

# Every agent has these: one brings back what has left its prompt, and the other lets it say that it failed.
always: [recall, finish]

# A tool comes with those that finish what it starts.
companions:
  spawn_agent: [wait_agents, stop_agent]
  add_member: [send_message, review_plan, wait_agents, stop_agent]
  claim_task: [complete_task, release_task]

# These start agents, and are withheld at the deepest level.
delegating: [spawn_agent, for_each, add_member]

# An agent that is made on the fly gets its maker's tools, but these groups only if it is given them by name.
not_inherited: [agents, team, schedules]
