# Plays the model's part in `longhaul demo`. It knows no amounts: each figure is taken from a tool's result.
checkpoint: |
  Plan: list the bills, read them, add up their totals, write report.md, read it back.
  Done: {{ step }} steps. The last result was: {{ last }}
replies:
  - say: I will see which bills there are.
    calls:
      - tool: todo
        arguments: {items: [{text: Read the bills}, {text: Add them up}, {text: Write report.md}]}
      - tool: list_files
        arguments: {path: bills, glob: "*.txt", ignored: true}
  - calls:
      - tool: read_file
        arguments:
          # A report from an earlier run has to be read before it is replaced.
          paths: '{{ (last | find_all("(?m)^(.+)\t") | map(attribute=1) | list + ["report.md"]) | tojson }}'
      - tool: grep
        arguments: {pattern: '(?i)^\s*(total|合计)', path: bills, glob: "*.txt", ignored: true}
  - calls:
      - tool: calculate
        arguments:
          expression: |-
            {% set totals = last | find_all("(?m)^(.+?):\\d+:[\\p{L}\\p{Sc}:： \\t]+(-?(?:\\d{1,3}(?:,\\d{3})+|\\d+)(?:\\.\\d\\d?)?)[\\p{Sc}元 \\t]*$") %}
            {% for bill in results[-3] | find_all("(?m)^(.+)\t") | map(attribute=1) %}
              {% if totals | selectattr(1, "eq", bill) | list | length != 1 %}
                {{ fail(bill ~ " needs exactly one line like `Total: 1,234.50`, with a point before the cents") }}
              {% endif %}
            {% else %}
              {{ fail("there is no .txt file in bills") }}
            {% endfor %}
            ({{ totals | map(attribute=2) | join(" + ") | replace(",", "") }}) to 2 dp
  - calls:
      - tool: write_file
        arguments:
          path: report.md
          content: |
            # Bills

            | Bill | Amount |
            |---|---:|
            {% for total in results[-2] | find_all("(?m)^bills/(.+?):\\d+:[^\\d\\n-]+(-?[\\d,.]*\\d)") %}
            | {{ total[1] }} | {{ total[2] | replace(",", "") }} |
            {% endfor %}
            | **Total** | **{{ last }}** |
  - calls:
      - tool: todo
        arguments:
          items: [{text: Read the bills, done: true}, {text: Add them up, done: true}, {text: Write report.md, done: true}]
      - tool: read_file
        arguments: {paths: [report.md]}
  - say: |-
      I wrote report.md:

      {{ last | replace("== report.md ==\n", "") }}
