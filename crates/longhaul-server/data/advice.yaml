# The engine words its advice for a terminal. Each pair is such a phrase, and what a user of the console is told
# instead. One `*` stands for any text within a line. They are replaced in this order.

# Budgets and limits
- [" Raise it to go on: longhaul resume --set budget.*=…", ""]
- ["Resume with --set budget.cost= and another kind of budget.", "Take out the limit on cost, and set one on tokens."]
- - "Give it one (--set model.price.input=… --set model.price.output=…, in dollars per million tokens), or use budget.tokens instead."
  - "Limit tokens instead, or set model.price under Settings → Settings file."
- ["Raise it in the system's file, and resume with --system.", "Raise it under Settings → Systems, then resume."]
- ["the setting budget.cost replaces this limit.", "a cost budget in Run options replaces this limit."]
- ["\nTo go on: longhaul resume", ""]
- - "To lift the limit for good: longhaul config set budget.cost unlimited"
  - "To lift it for good, set budget.cost to unlimited under Settings → Settings file."

# Other stops
- [" `longhaul resume` carries on from here.", ""]
- ["; `resume` collects it.", ". Resuming the run collects it."]
- ["Choose another with --agent.", "Start a new run with one that it has."]
- [" with `longhaul send`.", " in a message."]
- ["`send --drop-last 1` replaces your last message", "“Resume without the last step” takes back your last message"]
- ["`longhaul resume --drop-last 1` takes", "“Resume without the last step” takes"]
- - "Resume later, or wait it out: longhaul resume --set retry.wait=true"
  - "Resume later. To wait outages out, first tick “I am away” in Run options."
- ["(`longhaul show`, `longhaul diff`)", "in Conversation and Changes"]
- ["give the flags again with `longhaul resume`.", "set the options again before you resume."]
- ["until a `longhaul worker` has room", "until a worker has room"]
- ["wait for a `longhaul worker`,", "wait for a worker,"]

# Questions
- ["Reply with: longhaul answer TEXT", "Answer it in the Inbox."]
- ["Reply with `longhaul answer` and: ", "Answer it in the Inbox with "]
- ["and `longhaul questions` lists them", "and the Inbox lists them"]
- [" `longhaul send` gives it a message.", " Send it a message instead."]
- ["`longhaul schedule` shows what it is.", "Settings → Schedules shows what it is."]

# Models
- ["Set OPENAI_MODEL or model.id, or pass --model.", "Name one under Settings → Models."]
- ["Pass --model *:MODEL.", "Choose one under Settings → Models."]
- - "Set ANTHROPIC_API_KEY or another provider's key; or set OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL; or pass --model local:FILE.gguf. `longhaul demo` needs none of these."
  - "Add one under Settings → Models. The demos need none."
- ["needs a key. Set *.", "needs a key. Add it under Settings → Models."]
- ["the models that `longhaul config models` lists", "the models that Longhaul knows"]
- ["choose another model with --model.", "choose another model in Run options."]
- ["Try --set model.tool_mode=text.", "Try setting model.tool_mode to text under Settings → Settings file."]
- ["Give that flag again, or choose anew with --model.", "Choose the model anew in Run options."]
- ["Run `longhaul login chatgpt`, then resume.", "The server's admin has to sign in on its machine. Then resume."]
- ["If you mean that, confirm it with --system.", "If you mean that, start a new run."]

# Trust and hooks
- ["wait for `longhaul trust`. Run that, or", "wait to be trusted. Review them under Settings → Workspaces, or"]
- ["choose anew with --model.", "choose the model anew in Run options."]
- ["count only after `longhaul trust`.", "count only once they are trusted, under Settings → Workspaces."]
- - "run `longhaul trust`. To use only your own settings here, run `longhaul trust --revoke`."
  - "trust them under Settings → Workspaces. Otherwise, take them out of the folder."
- ["See `longhaul trust`.", "Review them under Settings → Workspaces."]
- ["and run `longhaul trust`.", "and trust them under Settings → Workspaces."]
- ["Not in force until `longhaul trust`", "Not in force until trusted under Settings → Workspaces"]
- - "To go on without, pass --drop-hooks to `longhaul resume` or `longhaul send`, or `drop_hooks` in a program."
  - "To go on without, start a new run."

# MCP servers, skills and systems
- [" `longhaul mcp` lists them.", ""]
- ["Run `longhaul mcp login *`", "Sign in under Settings → MCP servers"]
- ["run `longhaul mcp login *`", "sign in under Settings → MCP servers"]
- ["exists already. --force replaces it.", "exists already. Delete it first."]
- ["; `--agent NAME` talks to one agent of either", ""]
- ["Use them with `longhaul run --system * TASK`.", "To use them, name their folder as `system` in your settings."]

# Runs and their folders
- ["; `longhaul show` numbers them.", "."]
- [" `longhaul artifacts` lists them.", ""]
- [", and its system with --system.", "."]
- ["so --drop-last goes with `send` and a message.", "so a step can be taken out only along with a message."]
- - "cannot be opened: No such file or directory."
  - "is no longer there. If its folder was moved or renamed, put it back, or start a new run where it is now."

# Previews, whose readers speak to an agent
- ["Ask the user for a copy", "A preview needs a copy"]
