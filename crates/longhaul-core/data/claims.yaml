# How requests and answers are worded, in English and in Chinese. Each entry is a list of regular expressions, matched
# without regard to case. A match only raises a question: the journal answers it.

# The agent says that files are out of its reach.
out_of_reach:
  - "\\bI(?: can ?not| can['’]t|(?: am|['’]m) (?:unable|not able) to| (?:do not|don['’]t) have (?:the )?(?:ability|capability|means) to) (?:directly |actually )?(?:(?:access|modify|edit|read|open|change|create|write|view|browse|rename|delete|interact with|make changes to)(?:,| or| and|, or|, and)? )+(?:directly )?(?:(?:to|the|your|any|local|external|this|that|these|those|actual|contents? of) )*(?:files?|file ?systems?|folders?|director(?:y|ies)|workspace|[a-z0-9_./-]+\\.[a-z]{1,4})\\b"
  - "\\bI (?:do not|don['’]t) have (?:direct |any )?access to (?:(?:the|your|any|local|external|this|that|these|those|contents? of) )*(?:files?|file ?systems?|folders?|director(?:y|ies)|workspace|[a-z0-9_./-]+\\.[a-z]{1,4})\\b"
  - "我(?:目前|暂时)?(?:无法|不能|没有办法|没法)(?:直接)?(?:访问|修改|编辑|读取|打开|创建|查看|操作|或|、|和)+(?:您的|你的|本地|任何|该|这个|这些)*(?:文件|目录)"

# With these, it is one file that is out of reach, and that may be true.
particular_file:
  - "\\b(?:outside|named|called|you mention|because|since|does not exist|doesn['’]t exist)|不存在|之外"

# The agent says that it has changed something.
changed:
  - "\\bI(?: have|['’]ve)? (?:just |now |also |already |successfully )*(?:changed|updated|modified|edited|adjusted|created|written|wrote|added|appended|inserted|renamed|moved|copied|deleted|removed|replaced|fixed|corrected|saved|set|increased|decreased|raised|lowered|bumped|made the|turned|disabled|enabled) "
  - "我已经?(?:成功)?(?:[将把为在][^。\\n]{1,60}?)?(?:修改|更改|更新|改为|改成|创建|新建|写入|添加|追加|重命名|移动|复制|删除|替换|修复|保存)"

# The same, without saying who did it. It counts only where the user asked for a change.
was_changed:
  - "(?:^|\\b(?:has|have|is) (?:now )?been |\\bsuccessfully )(?:changed|updated|modified|edited|adjusted|created|written|added|appended|inserted|renamed|moved|copied|deleted|removed|replaced|fixed|corrected|saved|set to|increased|decreased|raised|lowered|bumped|turned|disabled|enabled)\\b"
  - "^(?:all )?done\\b"
  - "已经?(?:成功)?(?:[将把为在][^。\\n]{1,60}?)?(?:修改|更改|更新|改为|改成|创建|新建|写入|添加|追加|重命名|移动|复制|删除|替换|修复|保存)"

# The agent says outright that it has changed nothing.
unchanged:
  - "\\b(?:changed nothing|nothing (?:to change|needed|was changed)|no (?:changes?|edits?) (?:is |are |was |were )?(?:needed|necessary|required|made)|made no|(?:is|was|has|are) already)\\b|\\balready[,.]"
  - "无需|不需要|没有(?:修改|改动|更改)|未(?:作|做)?(?:修改|改动|更改)"

ran:
  - "\\bI(?: have|['’]ve)? (?:just |also |then |successfully )*(?:ran|run|re-?ran|executed) (?:the |all |all the |your )?(?:unit )?(?:tests?|test suite|script|command|build|pytest|npm|cargo|make\\b|`)"
  - "我已?经?(?:运行|执行|跑)[了过](?:所有|全部)?的?(?:测试|脚本|命令)"

looked:
  - "\\bI(?: have|['’]ve)? (?:just |also |then )*(?:read|checked|opened|looked (?:at|in|through)|searched|inspected|examined) "
  - "我已?经?(?:读取|查看|检查|打开|搜索)[了过]"

# The user asks for a change: a clause begins with such a verb.
asks_for_change:
  - "(?:^|[.,;:!?\\n] *|\\b(?:and|then|please|now|can you|could you|would you|want you to|need you to) )(?:change|update|modify|edit|add (?:[a-tv-z0-9`\"']|u[^p])[a-z0-9]*|append|insert|rename|move|copy|delete|remove|replace|fix|correct|save|set|turn|switch|disable|enable|put|raise|lower|increase|decrease|reduce|bump|upgrade|downgrade|store|mark|tick|comment out|uncomment|rewrite|swap|prepend)\\b|\\bin place\\b"
  # What is written or made may be wanted in the answer, unless it is a file or goes into one.
  - "(?:^|[.,;:!?\\n] *|\\b(?:and|then|please|now|you|you to) )(?:write|create|make)(?:(?: an?| the| new| empty| text| shell| python| script)*(?: file\\b| folder\\b| directory\\b| copy\\b| (?:called |named )?`?[a-z0-9_./-]+\\.[a-z]+\\b(?: that| with| which|[.,:`]|$))|[^\\n]{0,80}? (?:to|into) (?:the file |a file (?:called |named )?)?`?[a-z0-9_./-]+\\.[a-z]+\\b)"
  - "改成|改为|改名|修改|更改|更新|创建|新建|写入|写到|写进|添加|加上|加到|加一|追加|重命名|移动|移到|复制|删除|删掉|去掉|替换|换成|修复|保存|存到|设为|设成|设置为|升级|勾上|放到|放进"

asks_to_add:
  - "(?:^|[.,;:!?\\n] *|\\b(?:and|then|please|now|you) )(?:add (?:[a-tv-z0-9`\"']|u[^p])|append\\b|insert\\b|prepend\\b)"
  - "添加|加上|加到|加一|加入|追加|插入"

# Some of what is there may have to go.
asks_to_alter:
  - "\\b(?:change|update|modify|edit|replace|remove|delete|drop|fix|correct|set|move|cut|instead|in place|turn|rewrite|empty|clear)\\b"
  - "改|换|删|去掉|更新|修复|移|设为|设成|清空"

asks_to_rename:
  - "\\brename\\b|重命名|改名"

# The sentence asks how, why or whether, so words are all that it wants.
asks_for_words:
  - "^ *(?:how|why|what|when|where|which|who|should|would it|is|are|does|do(?: I| we)|did|explain|describe|tell me|show me|summari[sz]e)\\b"
  - "怎么|如何|为什么|是否|(?:什么|哪)[^。]*[？?]"

forbids_change:
  - "\\b(?:do not|don['’]t|without) (?:chang|modif|edit|touch|writ)[a-z]* (?:anything|any files?)|\\bchange nothing(?:[.,;]|$)"
  - "不要(?:修改|改动)任何"

# The user asks for a command to be run, whose effects may lie where nothing watches.
asks_for_command:
  - "(?:^|[.,;:!?\\n] *|\\b(?:and|then|please|now|by) )(?:run|running|execute|install|build|commit|push|deploy|start|restart)\\b"
  - "运行|执行|安装|构建|编译|提交|部署|启动"

# A file's name, by a common extension.
file_name:
  - "[a-z0-9_][a-z0-9_./-]*\\.(?:txt|md|rst|csv|tsv|log|json|jsonl|ya?ml|toml|ini|conf|cfg|env|properties|xml|html|css|py|js|jsx|ts|tsx|rs|go|java|rb|php|c|h|cpp|sh|sql|tex|docx|xlsx|pptx|pdf)(?-u:\\b)"

# Words for a file, where none is named.
file_word:
  - "\\b(?:files?|folder|directory|config|configuration)\\b|文件|目录|配置"

# What stands just before the name of a file that is to be made.
destination:
  - "(?:^|[.,;:!?\\n] *|\\b(?:and|then|please|now|you) )(?:(?:write|save|copy|rename|store)\\b[^\\n]{0,80}? (?:to|into|as)|create)(?: a| an| the| new| file| script| called| named)* [`\"']?$"
  - "(?:写入|写到|写进|保存到|保存为|存到|存为|创建|新建|重命名为|改名为|复制为|复制到)(?:一个|文件| |`|“)*$"

# A number that something is to be set to. The group that matches is the number.
new_value:
  - "\\b(?:change|update|set|raise|lower|increase|decrease|reduce|bump|upgrade|downgrade)\\b[^\\n]{0,80}? to ([0-9]+(?:\\.[0-9]+)*)(?: in |[.,;]?(?:\\s*$|\\. ))"
  - "(?:改成|改为|设为|设成|设置为|升级到) ?([0-9]+(?:\\.[0-9]+)*) ?(?:[。，]|$)"
