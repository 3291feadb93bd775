# How providers word their errors. Each entry is a pattern, matched without regard to case against an error's code,
# type and message. The first class with a match wins, so the order matters.

# The provider has halted the agent, and asks that a person look at what it did.
safety_stop:
  - 'misalignment_policy_violation'
# A single request is over the account's allowance for a minute, so waiting would never help.
over_allowance:
  - 'request too large for'
# Worded like the classes below, but over in a minute.
throttle:
  - 'error-code#token-limit'
  - 'per[ -]?min'
  - '\b[tr]pm\b'
  - 'allocated quota exceeded'
  - 'requests rate limit'
overflow:
  - 'context_length_exceeded'
  - 'context_window_exceeded'
  - 'exceed_context_size'
  - 'request_too_large'
  - 'maximum context length'
  - 'maximum prompt length'
  - 'exceeds? (the )?(available |model''s )?(maximum )?context'
  - 'context (size|length|window) (has been |was )?exceeded'
  - 'greater than the context length'
  - '(prompt|input) (is )?too long'
  - 'prompt exceeds max length'
  - 'range of input length should be'
  - 'input token length too long'
  - 'exceeded model token limit'
  - 'input token count.* exceeds the maximum'
  - 'no user query found'
  - '^1261 '
moderation:
  - 'content_filter'
  - 'invalid_prompt'
  - 'was flagged'
  - 'content_policy_violation'
  - '\b(bio|cyber)_policy\b'
  - 'content exists risk'
  - 'data_?inspection_?failed'
  - 'inappropriate content'
  - '^1301 '
# A cap that lifts by itself, hours or days later.
usage_limit:
  - 'spend_limit'
  - 'usage[ _]limit'
  - 'per[ -]?day'
  - '^(1304|1308|1310) '
credit:
  - 'insufficient[ _](quota|balance|credits?|funds)'
  - 'credit balance is too low'
  - 'exceeded_current_quota_error'
  - 'billing_(hard_limit|error|not_active)'
  - 'arrearage'
  - '余额不足'
  - '^1113 '
key:
  - 'invalid[ _]api[ _-]?key'
  - 'api key not valid'
  - 'authentication_error'
# Codes that come in a stream with no status and no type, for a request that would fail again.
rejection:
  - '^\w*image\w* '
  - '^data_residency_mismatch '
