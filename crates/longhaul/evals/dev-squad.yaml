description: Small changes to software, judged by tests that the team does not see.
system: dev-squad
settings: {budget.requests: 150, budget.time: 30m}
cases:
  - name: fix-a-bug
    task: >-
      `python3 -m unittest` fails. Mend spans.py so that merge does all that its docstring says. Leave test_spans.py as
      it is; new tests may go in another file.
    files:
      spans.py: |
        def merge(spans):
            """Join the (start, end) tuples that overlap or touch, given in any order.

            Returns a sorted list of tuples, and leaves its argument unchanged.
            """
            spans.sort()
            merged = [spans[0]]
            for start, end in spans[1:]:
                if start < merged[-1][1]:
                    merged[-1] = (merged[-1][0], end)
                else:
                    merged.append((start, end))
            return merged
      test_spans.py: |
        import unittest
        from spans import merge


        class Merge(unittest.TestCase):
            def test_touching(self):
                self.assertEqual(merge([(1, 2), (2, 3)]), [(1, 3)])
    keep: [test_spans.py]
    checks:
      - command: python3 -m unittest test_spans
      - command: |
          python3 -c 'from spans import merge
          given = [(12, 13), (1, 10), (2, 3), (10, 11)]
          assert merge(given) == [(1, 11), (12, 13)]
          assert given == [(12, 13), (1, 10), (2, 3), (10, 11)]
          assert merge([]) == []'
    script:
      agents:
        lead:
          - calls: [{tool: submit_plan, arguments: {tasks: [{id: fix, agent: backend, task: Mend merge and run the tests.}]}}]
          - say: merge is mended.
        backend:
          - calls:
              - tool: edit_file
                arguments:
                  path: spans.py
                  edits:
                    - {old: "spans.sort()\n    merged = [spans[0]]", new: "merged = []"}
                    - {old: "spans[1:]", new: sorted(spans)}
                    - {old: if start <, new: if merged and start <=}
                    - {old: "[0], end)", new: "[0], max(end, merged[-1][1]))"}
              - {tool: shell, arguments: {command: python3 -m unittest}}
          - say: "{{ last }}"

  - name: build-a-command
    task: |
      用 Python 标准库写 split.py，用来分账：`python3 split.py 金额 人数`。
      - 金额以元为单位，不为负，最多两位小数；人数是正整数。
      - 每人一行，保留两位小数，总和必须正好等于金额；除不尽的几分钱，由排在前面的人每人多出一分。
      - 参数不合要求时，标准输出为空，在标准错误说明原因，退出码为 2。
      再写 README.md，其中要有一条以 `python3 split.py` 开头的示例命令。
    checks:
      - command: |
          shares() { test "$(echo $(python3 split.py $1 $2))" = "$3"; }
          shares 100 3 '33.34 33.33 33.33' && shares 0.05 3 '0.02 0.02 0.01' && shares 19.99 1 19.99 &&
          shares 1.1 2 '0.55 0.55' && shares 0 2 '0.00 0.00' && test $(python3 split.py 9 4 | wc -l) -eq 4
      - command: |
          test -f split.py || exit 1
          for bad in '10 0' '-5 2' '1.234 2' 'abc 2' 'nan 2' '10 1.5' '10'; do
            printed=$(python3 split.py $bad 2>error.txt)
            test $? = 2 && test -z "$printed" && test -s error.txt || { echo "not refused properly: $bad"; exit 1; }
          done
      - {file: README.md, contains: python3 split.py}
    script:
      agents:
        lead:
          - calls:
              - tool: submit_plan
                arguments:
                  tasks:
                    - {id: code, agent: backend, task: 写 split.py。}
                    - {id: test, agent: tester, task: 试运行。, after: [code]}
                    - {id: docs, agent: writer, task: 写 README.md。, after: [test]}
          - say: split.py 和 README.md 已完成。
        backend:
          - calls:
              - tool: write_file
                arguments:
                  path: split.py
                  content: |
                    import re, sys
                    given = re.fullmatch(r"(\d+)(?:\.(\d\d?))? ([1-9]\d*)", " ".join(sys.argv[1:]))
                    if not given:
                        print("用法：split.py 金额 人数", file=sys.stderr)
                        sys.exit(2)
                    share, odd = divmod(int(given[1] + (given[2] or "").ljust(2, "0")), int(given[3]))
                    for person in range(int(given[3])):
                        print("%d.%02d" % divmod(share + (person < odd), 100))
          - say: 已写好 split.py。
        tester: [{calls: [{tool: shell, arguments: {command: python3 split.py 100 3}}]}, say: "{{ last }}"]
        writer:
          - calls: [{tool: write_file, arguments: {path: README.md, content: "# 分账\n\n    python3 split.py 100 3\n"}}]
          - say: 已写好 README.md。

  - name: feature-across-layers
    task: >-
      Add a filter to the task list. `store.find(tag)` returns the tasks that have exactly that tag, ignoring case, in
      their order, and all of them for None. `page.render(tag=None)` lists only those, or shows `No tasks` if there are
      none. Titles come from users, so also make sure that they cannot put markup in the page. Leave tasks.json as it is.
    files:
      tasks.json: |
        [{"title": "Pay rent", "tags": ["Home"]}, {"title": "Fix <b> tags", "tags": ["homework"]},
         {"title": "Call Ana"}, {"title": "Water plants", "tags": ["garden", "home"]}]
      store.py: |
        import json


        def load():
            with open("tasks.json") as file:
                return json.load(file)
      page.py: |
        import store


        def render():
            return "<ul>" + "".join(f"<li>{task['title']}</li>" for task in store.load()) + "</ul>"
    keep: [tasks.json]
    checks:
      - command: |
          python3 -c 'import store
          assert [task["title"] for task in store.find("HOME")] == ["Pay rent", "Water plants"]
          assert len(store.find(None)) == 4 and not store.find("hom")'
      - command: |
          python3 -c 'import html, page
          home, everything = page.render("home"), page.render()
          assert "Pay rent" in home and "Call Ana" not in home and "No tasks" not in home
          assert "No tasks" in page.render(tag="work")
          assert "Call Ana" in everything and "Fix <b>" not in everything and "Fix <b> tags" in html.unescape(everything)'
    script:
      agents:
        lead:
          - calls:
              - tool: submit_plan
                arguments:
                  tasks:
                    - {id: store, agent: backend, task: Add find to store.py.}
                    - {id: page, agent: frontend, task: Filter and escape in page.py.}
                    - {id: test, agent: tester, task: Try both together., after: [store, page]}
          - say: The filter is added, and titles are escaped.
        backend:
          - calls:
              - tool: write_file
                arguments:
                  path: store.py
                  append: true
                  content: |
                    def find(tag):
                        return [task for task in load() if tag is None or tag.lower() in map(str.lower, task.get("tags", []))]
          - say: find is added.
        frontend:
          - calls: [{tool: read_file, arguments: {paths: [page.py]}}]
          - calls:
              - tool: write_file
                arguments:
                  path: page.py
                  content: |
                    import html, store
                    def render(tag=None):
                        items = "".join(f"<li>{html.escape(task['title'])}</li>" for task in store.find(tag))
                        return f"<ul>{items}</ul>" if items else "<p>No tasks</p>"
          - say: render filters and escapes.
        tester:
          - calls: [{tool: shell, arguments: {command: 'python3 -c "import page; print(page.render(''home''))"'}}]
          - say: "{{ last }}"
