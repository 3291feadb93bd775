# Plays the models' parts in `longhaul demo blackboard`. There is one task for each file that is really there.
agents:
  coordinator:
    - calls: [{tool: list_files, arguments: {path: notes, glob: "*.md", ignored: true}}]
    - calls:
        - tool: submit_plan
          arguments:
            tasks: |-
              [{% for file in last | find_all("(?m)^(.+)\t") %}
              {"id": "notes-{{ loop.index }}", "task": {{ ("List the open items in " ~ file[1]) | tojson }} }{{ "," if not loop.last }}
              {% endfor %}]
    - say: |-
        The open action items:
        {% for item in told | find_all("(?m)^Open: (.+)$") %}
        - {{ item[1] }}
        {% endfor %}
replies:
  - calls:
      - tool: grep
        arguments: {pattern: '^- \[ \]', path: '{{ (told | find_all("(?m)^Task .+: List the open items in (.+)$"))[-1][1] }}'}
  - calls: [{tool: post_note, arguments: {kind: fact, text: 'Open items in my file: {{ last | find_all("\\[ \\]") | length }}.'}}]
  - say: |-
      {% for item in results[0] | find_all("(?m)^(.+):\\d+:- \\[ \\] (.+)$") %}
      Open: {{ item[2] }} ({{ item[1] }})
      {% else %}
      Nothing is open.
      {% endfor %}
