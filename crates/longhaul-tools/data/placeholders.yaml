# Remarks that a model leaves in the place of text that it did not care to write out. Patterns ignore case.
#
# In `certain` and `likely`, a name in angle brackets stands for the entry of `parts` with that name.

parts:
  # What starts a comment or an aside, and what may end one.
  open: '(?:(?:^|[\s{(\[,;:])(?:#|//|/\*|--|<!--|\.\.\.|…|"""|[(\[（【<])|^(?:[;%*_'']|rem\s))[\s#/*;%.…(\[（【<=_-]*'
  close: '[\s.…。,，;)\]）】*/>}"=_-]*$'
  dots: '(?:\.\.\.|…)[.…\s]*'
  words: '(?:[a-z0-9_''`()./,-]+ ){0,6}'
  rest: '(?:rest|remainder|remaining|other|existing|previous|original|prior|everything|all else)'
  code: '(?:file|code|components?|script|module|class(?:es)?|functions?|methods?|implementations?|contents?|document|text|lines|logic|imports|tests|config(?:uration)?|sections?|styles|rules|entries|rows|data|body)'
  same: '(?:(?:unchanged|unmodified|untouched|(?:the )?same|as before|as above|as[ -]is|omitted|elided|truncated|not shown|goes here|go here)(?: (?:here|above|below|as before|as above|for brevity|from before|as (?:in )?(?:the )?original))?)'
  chinese: '[一-龥a-z0-9_ 、，,]{0,20}'
  chinese_rest: '(?:其余|其餘|其他|其它|剩余|剩下|余下|以下|以上|下面|上面|后面|前面|后续|原有|原来|现有|已有|之前|此处|这里|中间)'
  chinese_code: '(?:代码|代碼|内容|內容|部分|函数|方法|实现|逻辑|配置)'
  chinese_same: '(?:不变|不變|未变|不动|未改动|未修改|无改动|无变化|无需修改|不作修改|保持原样|照旧|同上|同前|相同|省略|从略)'

# These mean nothing else.
certain:
  - '<open>(?:the )?(?:rest|remainder) of <words><code>(?: here| follows| <words><same>)?<close>'
  - '<open><words><rest> <words><code> <words><same><close>'
  - '<dots>[(\[]?(?:<words><rest> )?<words><same><close>'
  - '<dots>[(\[]?(?:the |your |keep )?<rest> <words><code>(?: here)?<close>'
  - '<open><words><same> ?<dots><close>'
  - '<open><words><rest> <words><code>(?: here)? ?<dots><close>'
  - '<open><words>(?:omitted|truncated|elided) for brevity<close>'
  - '<open><chinese><chinese_rest><chinese><chinese_code><chinese><chinese_same><close>'
  - '<open>(?:此处|以下|中间)?省略<chinese>(?:<chinese_code>|行)<close>'
  - '<dots>[(（]?(?:<chinese><chinese_same>|<chinese_rest><chinese><chinese_code>)<close>'
  # What Longhaul itself puts in the place of text that it does not show.
  - '^\[lines [0-9]+-[0-9]+ of [0-9]+(?:; more with offset=[0-9]+)?\]$'
  - '\[… this line goes on: offset=[0-9]+ column=[0-9]+\]'
  - '\[… [0-9]+ bytes left out; recall '

# An honest comment may say these too, so they count only where the text around them shrinks.
likely:
  - '<open><words><rest> <words><same><close>'
  - '<open>(?:keep|leave|insert) (?:the |all |your )?<rest>(?: <words><code>)?(?: here)?<close>'
  - '<open>(?:the |your )?(?:existing|previous|original|remaining) <code>(?: here)?<close>'
  - '^<open>(?:<words><code> <words>)?(?:<same>|no changes?(?: here| below| above| needed)?|and so on|etc|snip)<close>'
  - '(?:pass|<dots>)\s*#\s*<same><close>'
  - '/\*\s*(?:<same>|<dots>)\s*\*/'
  - '^(?:#|//|--|<!--)\s*<dots><close>'
  - '^(?:the )?(?:rest|remainder|everything else) <words><same><close>'
  - '(?:<open>|^)<chinese_rest><chinese><chinese_same><close>'
  - '^<open>(?:<chinese>(?:不变|省略)|<chinese_same>)<close>'
  - '<open>(?:<chinese_rest><chinese_code>?)?略<close>'
