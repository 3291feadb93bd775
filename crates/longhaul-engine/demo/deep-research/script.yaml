# Plays the models' parts in `longhaul demo deep-research`. Each figure is taken from a tool's result.
agents:
  splitter:
    - calls: [{tool: list_files, arguments: {path: sources}}]
    - say: |-
        1. What did the lighting cost?
        2. What did it save in its first year, by the meter?
        3. Does any source claim otherwise?
  searcher:
    - calls: [{tool: grep, arguments: {pattern: ': \d+$', path: sources}}]
    - say: "The findings, each with its source:\n{{ last }}"
  verifier:
    - calls: [{tool: grep, arguments: {pattern: '^(Cost|Year before|Year after): ', path: sources}}]
    - calls:
        - tool: calculate
          arguments:
            expression: '{{ (last | find_all("before: (\\d+)"))[0][1] }} - {{ (last | find_all("after: (\\d+)"))[0][1] }}'
    - calls: [{tool: post_note, arguments: {kind: fact, text: 'The meter shows a saving of {{ last }} (sources/meter.md).'}}]
    - say: |-
        Confirmed: a cost of {{ (results[0] | find_all("Cost: (\\d+)"))[0][1] }}, and a measured saving of {{ results[1] }}.
        Unsupported: the brochure's saving, which is the supplier's estimate.
  writer:
    - say: |-
        {% set found = (told | find_all("a cost of (\\d+), and a measured saving of (-?\\d+)"))[0] %}
        {{ "Yes" if found[2] | int >= found[1] | int else "No" }}. It cost {{ found[1] }}, and saved {{ found[2] }} in its first year.
    - say: |-
        {% set found = (told | find_all("a cost of (\\d+), and a measured saving of (-?\\d+)"))[0] %}
        # Did the lighting pay for itself within a year?

        {{ "Yes" if found[2] | int >= found[1] | int else "No" }}. It cost {{ found[1] }} (sources/invoice.md), and saved {{ found[2] }} in its first year (sources/meter.md).

        The supplier promised a payback within twelve months (sources/brochure.md), but that was an estimate.
        The records do not say whether the price of electricity changed between the two years.
  reviewer:
    - calls:
        - tool: submit_verdict
          arguments: {pass: false, reason: "No figure has a source, and the brochure's claim is not addressed."}
    - calls: [{tool: submit_verdict, arguments: {pass: true, reason: Each figure now has its source.}}]
