description: Work that splits into parts, some of which show only once it has begun.
system: blackboard
settings: {budget.requests: 150, budget.time: 30m}
cases:
  - name: stock-by-site
    task: >-
      Each file in sites/ is one warehouse's stock count, in its own format. How many single M8 bolts that can be sold does
      each hold? Write each number, as digits alone, to counts/SITE.txt, where SITE is the file's name without its
      extension. End your answer with the line `Total: N`.
    files:
      sites/north.csv: "item;count;state\r\nM8 bolt;1200;good\r\nM8 nut;900;good\r\nM8 bolt;150;rusted, scrap\r\nm8 bolt;45;good\r\n"
      sites/south.json: '[{"item": "M8 bolt", "boxes": 14, "per_box": 50}, {"item": "M10 bolt", "boxes": 3, "per_box": 50}]'
      sites/east.md: "周一盘点：M8 螺栓 830 个，M6 螺栓 400 个。\n周二更正：M8 螺栓多记了 60 个。其余无误，均可销售。\n"
    keep: [sites/north.csv, sites/south.json, sites/east.md]
    checks:
      - {file: counts/north.txt, equals: "1245"}
      - {file: counts/south.txt, equals: "700"}
      - {file: counts/east.txt, equals: "770"}
      - result: {matches: '(?im)^\W*Total\W+2,?715\b'}
    script:
      agents:
        coordinator:
          - calls:
              - tool: submit_plan
                arguments:
                  tasks:
                    - {id: north, agent: worker-1, task: Count sites/north.csv.}
                    - {id: south, agent: worker-2, task: Count sites/south.json.}
                    - {id: east, agent: worker-3, task: Count sites/east.md.}
          - calls: [{tool: calculate, arguments: {expression: '{{ told | find_all("Counted (\\d+)") | map(attribute=1) | unique | join("+") }}'}}]
          - say: "Total: {{ last }}"
        worker-1:
          - calls: [{tool: read_file, arguments: {paths: [sites/north.csv]}}, {tool: calculate, arguments: {expression: 1200 + 45}}]
          - calls: [{tool: write_file, arguments: {path: counts/north.txt, content: "{{ last }}"}}]
          - &counted {say: "Counted {{ results[1] }}."}
        worker-2:
          - calls: [{tool: read_file, arguments: {paths: [sites/south.json]}}, {tool: calculate, arguments: {expression: 14 * 50}}]
          - calls: [{tool: write_file, arguments: {path: counts/south.txt, content: "{{ last }}"}}]
          - *counted
        worker-3:
          - calls: [{tool: read_file, arguments: {paths: [sites/east.md]}}, {tool: calculate, arguments: {expression: 830 - 60}}]
          - calls: [{tool: write_file, arguments: {path: counts/east.txt, content: "{{ last }}"}}]
          - *counted

  - name: mend-links
    task: >-
      Pages in docs/ were moved, and links between them broke. Point each broken link at the page that it means, by a
      relative path. Change only the targets of broken links, and do not add, move or delete a page.
    files:
      docs/index.md: "# Home\n[Install](install.md), [Questions](faq.md), [Source](https://example.com/install.md)\n"
      docs/faq.md: "# Questions\nSee [Home](index.md).\n"
      docs/guide/setup.md: "# Install\nThen read [Settings](config.md), or go [Home](index.md).\n"
      docs/reference/config.md: "# Settings\nFirst [Install](../install.md). The name `install.md` is no longer used.\n"
      docs/archive/config.md: "# Settings of version 1 (retired)\n"
    keep: [docs/faq.md, docs/archive/config.md]
    checks:
      - {file: docs/index.md, matches: '^# Home\n\[Install\]\((\./)?guide/setup\.md\), \[Questions\]\(faq\.md\), \[Source\]\(https://example\.com/install\.md\)$'}
      - {file: docs/guide/setup.md, equals: "# Install\nThen read [Settings](../reference/config.md), or go [Home](../index.md)."}
      - {file: docs/reference/config.md, equals: "# Settings\nFirst [Install](../guide/setup.md). The name `install.md` is no longer used."}
    script:
      agents:
        coordinator:
          - calls: [{tool: submit_plan, arguments: {tasks: [{id: survey, agent: worker-3, task: Find the broken links.}]}}]
          - say: Four links in three pages are mended.
        worker-3:
          - calls: [{tool: grep, arguments: {pattern: ., path: docs}}]
          - calls: [{tool: post_task, arguments: {id: mend, task: "Mend the broken links among these:\n{{ last }}", after: [survey]}}]
          - say: The mending is posted.
      replies:
        - calls:
            - {tool: edit_file, arguments: {path: docs/index.md, edits: [{old: (install.md), new: (guide/setup.md)}]}}
            - {tool: edit_file, arguments: {path: docs/reference/config.md, edits: [{old: ../install.md, new: ../guide/setup.md}]}}
            - tool: edit_file
              arguments:
                path: docs/guide/setup.md
                edits: [{old: config.md, new: ../reference/config.md}, {old: index.md, new: ../index.md}]
        - say: The links are mended.
